package stories_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

func TestATriggerReplacesABrokenNodeAndTreatsItsPodsAsARequestDoes(t *testing.T) {
	c := e2e.New(t, e2e.Terminating, withTrigger(kernelTrigger))
	node := c.Node(e2e.NodeAnnotation(v1alpha1.AnnotationScaleDownDisabled, "true"))
	pod, healthy := c.Pod(node, withScratchData), c.Node()

	reportCondition(t, c, node, deadlock, corev1.ConditionTrue)

	require.Contains(t, awaitReason(c, node, v1alpha1.PhaseDraining, "kernel").Annotations[v1alpha1.AnnotationState], `"version":2`)
	require.Contains(t, c.AwaitNode(node, "is committed", v1alpha1.Committed).Annotations[v1alpha1.AnnotationState], `"version":1`)
	requireNodeOutlivedMachine(t, c, node)
	require.True(t, wasEvicted(c, pod))
	require.True(t, c.Machine(node).Log().Terminates()[0].Replace)
	require.Equal(t, wholeRemoval, c.Phases(node))
	requireNeverLeft(t, c, healthy)
	c.AwaitEvent(node, "Terminable", "trigger kernel", "KernelDeadlock=True")
	c.AwaitEvent(node, "Terminated", "reason: kernel")
	awaitSeries(c, 1, "sundown_removal_transitions_total", "policy="+c.Name, "reason=kernel", "event=terminate")
}

func TestANodeExpiresWithNoEventToWakeIt(t *testing.T) {
	c := e2e.New(t, e2e.Terminating, withTrigger(v1alpha1.Trigger{Name: "expired", OlderThan: "4s"}))
	node := c.Node()

	started := awaitReason(c, node, v1alpha1.PhaseTerminable, "expired")

	require.GreaterOrEqual(t, removalOn(t, started).At.Sub(started.CreationTimestamp.Time), 4*time.Second)
	requireNodeOutlivedMachine(t, c, node)
}

func TestAllOfATriggersMatchersHaveToHold(t *testing.T) {
	both := oldImageTrigger
	both.Condition = &v1alpha1.TriggerCondition{Type: "kerneldeadlock", Status: "true"}
	c := e2e.New(t, e2e.Terminating, withTrigger(both), toleratesUnhealthy("100%"))
	labelled, broken, matching := c.Node(onOldImage), c.Node(), c.Node(onOldImage)

	reportCondition(t, c, broken, deadlock, corev1.ConditionTrue)
	reportCondition(t, c, matching, deadlock, corev1.ConditionTrue)

	c.AwaitGone(matching)
	requireNeverLeft(t, c, labelled)
	requireNeverLeft(t, c, broken)
}

func hasClock(node *corev1.Node) bool {
	return strings.Contains(node.Annotations[v1alpha1.AnnotationState], `"matched"`)
}

func TestAConditionThatFlapsStartsItsClockAgain(t *testing.T) {
	c := e2e.New(t, e2e.Terminating, withTrigger(kernelTrigger, matchedFor("1h")))
	node := c.Node()
	reportCondition(t, c, node, deadlock, corev1.ConditionTrue)
	first := c.AwaitNode(node, "has a clock", hasClock)

	reportCondition(t, c, node, deadlock, corev1.ConditionFalse)
	c.AwaitInService(node)
	again := time.Now()
	reportCondition(t, c, node, deadlock, corev1.ConditionTrue)
	second := c.AwaitNode(node, "has a clock", hasClock)
	c.EditPolicy(withTrigger(kernelTrigger, matchedFor("3s")))

	require.NotEqual(t, first.Annotations[v1alpha1.AnnotationState], second.Annotations[v1alpha1.AnnotationState])
	require.GreaterOrEqual(t, removalOn(t, awaitReason(c, node, v1alpha1.PhaseTerminable, "kernel")).At.Sub(again), 3*time.Second-time.Millisecond)
}

func TestATriggersClockSurvivesARestart(t *testing.T) {
	c := e2e.Exclusive(t, e2e.Terminating, withTrigger(oldImageTrigger, matchedFor("1h")))
	node := c.Node(onOldImage)
	before := c.AwaitNode(node, "has a clock", hasClock)

	c.RestartController()
	c.EditPolicy(withTrigger(oldImageTrigger, matchedFor("1s")))

	was, err := v1alpha1.ReadState(before)
	require.NoError(t, err)
	now, err := v1alpha1.ReadState(awaitReason(c.Cluster, node, v1alpha1.PhaseTerminable, "old-image"))
	require.NoError(t, err)
	require.Equal(t, was.Matched, now.Matched)
}

func TestATriggerThatMatchesAPoolRollsItOldestFirstAndWaitsForReplacements(t *testing.T) {
	c := e2e.New(t, e2e.Terminating, pacedAt("1"))
	old := addNodes(c, 4, onOldImage)

	c.EditPolicy(withTrigger(oldImageTrigger))

	c.AwaitGone(old[0])
	c.AwaitBlocked(old[1], v1alpha1.CauseReplacement, old[0], "no new node has joined")
	awaitPolicyStatus(c, "counts the trigger's nodes", func(s v1alpha1.TerminationPolicyStatus) bool {
		return slices.Equal(s.Triggers, []v1alpha1.TriggerStatus{{Name: "old-image", Matching: 3, Leaving: 3}})
	})
	awaitSeries(c, 3, "sundown_leaving_nodes", "policy="+c.Name, "reason=old-image", "phase=terminable")

	t.Log("a new node that matches too is no replacement, and is not removed in a loop")
	alike := c.Node(onOldImage)
	c.AwaitBlocked(old[1], v1alpha1.CauseReplacement, alike, "matches trigger old-image too")
	c.AwaitBlocked(alike, v1alpha1.CauseReplacement)
	requireNeverDrained(t, c, old[1], old[2], old[3], alike)
	require.Contains(t, plugin(t, c, 0, "plan", "--trigger=old-image", "-l", c.Selector()).Stdout, "policy "+c.Name+" is still owed replacements")

	c.Node()
	c.AwaitGone(old[1])
	c.AwaitBlocked(old[2], v1alpha1.CauseReplacement, old[1])
	requireNeverDrained(t, c, old[2], old[3], alike)
}

func TestATriggerIsCancelledWhenTheNodeNoLongerMatchesAndThenCoolsDown(t *testing.T) {
	c := e2e.New(t, e2e.Terminating, withTrigger(kernelTrigger))
	node := c.Node()
	pod := c.BlockedPod(node)
	reportCondition(t, c, node, deadlock, corev1.ConditionTrue)
	c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget)

	reportCondition(t, c, node, deadlock, corev1.ConditionFalse)
	awaitUncordoned(c, node)
	c.AwaitEvent(node, "Cancelled", "no longer matches trigger kernel")

	c.Unblock(pod)
	reportCondition(t, c, node, deadlock, corev1.ConditionTrue)
	awaitHeldBack(c, node, v1alpha1.CauseWindow, "trigger kernel", "cooldown")
	c.RequireUndisturbed(pod)

	c.EditPolicy(withTrigger(kernelTrigger, givesUpAfter("1s")))
	requireNodeOutlivedMachine(t, c, node)
}

func TestAPersonsCancelIsNotUndoneByATrigger(t *testing.T) {
	for _, deleted := range []bool{false, true} {
		t.Run(map[bool]string{false: "of the trigger's removal", true: "of a request"}[deleted], func(t *testing.T) {
			c := e2e.New(t, e2e.Terminating, withTrigger(oldImageTrigger))
			node := c.Node(onOldImage, e2e.NodeAnnotation(logsHold, ""))
			awaitReason(c, node, v1alpha1.PhaseDrained, "old-image")
			if deleted {
				c.Delete(node)
				c.AwaitNode(node, "has a request's record", func(n *corev1.Node) bool { return !removalOn(t, n).Automatic })
			}

			cancelRemoval(c, node)

			require.False(t, awaitHeldBack(c, node, v1alpha1.CauseWindow, "cooldown").Spec.Unschedulable)
			requireMachineUntouched(t, c, node)
		})
	}
}

func TestATriggerGivesUpUnlessItHasADeadline(t *testing.T) {
	c := e2e.New(t, e2e.Terminating, drainDeadline("1s"), withTrigger(oldImageTrigger, givesUpAfter("2s")))
	node := c.Node(e2e.NodeAnnotation(v1alpha1.AnnotationDeadline, "1s"))
	pod := c.BlockedPod(node, e2e.Grace(time.Second))

	t.Log("neither the node's deadline nor the policy's is a trigger's")
	e2e.Edit(c, e2e.NodeNamed(node), onOldImage)
	c.AwaitEvent(node, "Cancelled", "giveUpAfter of trigger old-image", pod.Name)
	c.RequireUndisturbed(pod)

	c.EditPolicy(withTrigger(oldImageTrigger, givesUpAfter("1s"), func(t *v1alpha1.Trigger) { t.Deadline = "6s" }))
	requireNodeOutlivedMachine(t, c, node)
	c.AwaitEvent(node, "DeadlineEnforced")
}

func TestMarkersOnANodeKeepATriggerAway(t *testing.T) {
	c := e2e.New(t, e2e.Terminating, toleratesUnhealthy("100%"), waitsForReplacement(false), withTrigger(kernelTrigger), withTrigger(oldImageTrigger))
	for _, marker := range []string{v1alpha1.AnnotationDoNotDisrupt, "karpenter.sh/do-not-disrupt", "karpenter.sh/do-not-repair", "remediation.medik8s.io/exclude-from-remediation"} {
		node := c.Node(e2e.NodeLabel(marker, "true"))
		reportCondition(t, c, node, deadlock, corev1.ConditionTrue)
		awaitHeldBack(c, node, v1alpha1.CauseDoNotDisrupt, "trigger kernel", marker)
		requireNeverLeft(t, c, node)
	}

	t.Log("a veto of repair is about conditions alone")
	c.AwaitGone(c.Node(onOldImage, e2e.NodeAnnotation("karpenter.sh/do-not-repair", "true")))

	t.Log("and a marker that comes late cancels")
	late := c.Node(onOldImage, e2e.NodeAnnotation(logsHold, ""))
	c.AwaitPhase(late, v1alpha1.PhaseDrained)
	e2e.Edit(c, e2e.NodeNamed(late), neverScaledDown)
	awaitUncordoned(c, late)
	requireMachineUntouched(t, c, late)
}

func closedWindow(t *v1alpha1.Trigger) {
	t.Windows = []v1alpha1.Window{{Days: []v1alpha1.Day{v1alpha1.Day(time.Now().UTC().AddDate(0, 0, 3).Weekday().String())}}}
}

func TestAWindowIsCheckedBeforeTheStartAndAgainAtTheCordon(t *testing.T) {
	c := e2e.New(t, e2e.Terminating, pacedAt("0"), withTrigger(oldImageTrigger, closedWindow))
	node := c.Node(onOldImage)
	awaitHeldBack(c, node, v1alpha1.CauseWindow, "none of its windows is open")

	c.EditPolicy(withTrigger(oldImageTrigger))
	c.AwaitBlocked(node, v1alpha1.CauseConcurrency)
	c.EditPolicy(withTrigger(oldImageTrigger, closedWindow), pacedAt("1"))

	require.Equal(t, v1alpha1.PhaseTerminable, v1alpha1.PhaseOf(c.AwaitBlocked(node, v1alpha1.CauseWindow)))
	requireNeverDrained(t, c, node)
}

func TestATriggerLeavesTheLastReadyNodeIfThatWouldNotBeReplaced(t *testing.T) {
	for name, options := range map[string][]e2e.PolicyOption{
		"drain":  {withTrigger(oldImageTrigger, onlyDrains)},
		"shrink": {withTrigger(oldImageTrigger), shrinksGroup},
	} {
		t.Run(name, func(t *testing.T) {
			c := e2e.New(t, e2e.Terminating)
			nodes := addNodes(c, 3, onOldImage)

			c.EditPolicy(options...)

			c.AwaitPhase(nodes[0], v1alpha1.PhaseDrained)
			c.AwaitPhase(nodes[1], v1alpha1.PhaseDrained)
			c.AwaitBlocked(nodes[2], v1alpha1.CauseMinNodes, "last Ready node")
			requireNeverDrained(t, c, nodes[2])

			c.Node()
			c.AwaitPhase(nodes[2], v1alpha1.PhaseDrained)
		})
	}
}

func TestATriggerThatShrinksKeepsTheMachineUntilItsWorkloadIsBack(t *testing.T) {
	c := e2e.New(t, e2e.Terminating, shrinksGroup, withTrigger(oldImageTrigger))
	node := c.Node()
	web := deploymentOn(t, c, node, wantsCores("6"))
	full := c.Node()
	filler := c.Pod(full, wantsCores("6"))

	e2e.Edit(c, e2e.NodeNamed(node), onOldImage)

	c.AwaitEvent(node, "Cancelled", "cannot come back")
	requireRunsOn(t, c, web, node)
	requireMachineUntouched(t, c, node)

	require.NoError(t, c.Client.Delete(t.Context(), filler))
	e2e.AwaitDeleted(c, filler)
	c.EditPolicy(withTrigger(oldImageTrigger, givesUpAfter("5s")))
	requireNodeOutlivedMachine(t, c, node)
	requireRunsOn(t, c, web, full)
	require.False(t, c.Machine(node).Log().Terminates()[0].Replace)
}

func TestAnUrgentTriggerDrainsAtOnceAndTerminatesNothing(t *testing.T) {
	c := e2e.New(t, e2e.Terminating, pacedAt("0"), toleratesUnhealthy("0"), withTrigger(spotTrigger, closedWindow))
	node, dead := c.Node(neverScaledDown), c.Node()
	pod := c.Pod(node)
	c.SetReady(dead, false)
	awaitPolicyStatus(c, "has the brake", func(s v1alpha1.TerminationPolicyStatus) bool { return s.Brake != nil })

	for range 2 { // it has no cooldown
		e2e.Edit(c, e2e.NodeNamed(node), interrupted)
		require.False(t, v1alpha1.Sealed(awaitReason(c, node, v1alpha1.PhaseDrained, "spot")))
		e2e.Edit(c, e2e.NodeNamed(node), notInterrupted)
		c.AwaitInService(node)
	}

	require.True(t, wasEvicted(c, pod))
	require.Empty(t, c.Machine(node).Log().Calls)
}

func TestAnUrgentTriggerDoesNotWaitInAnotherReasonsQueue(t *testing.T) {
	c := e2e.New(t, e2e.Terminating, pacedAt("0"), withTrigger(oldImageTrigger), withTrigger(spotTrigger))
	expired, requested := c.Node(onOldImage), c.Node()
	deleteAndQueue(c, requested)
	c.AwaitBlocked(expired, v1alpha1.CauseConcurrency)

	e2e.Edit(c, e2e.NodeNamed(expired), interrupted)
	e2e.Edit(c, e2e.NodeNamed(requested), interrupted)

	awaitReason(c, expired, v1alpha1.PhaseDrained, "spot")
	requireNodeOutlivedMachine(t, c, requested)
	requireMachineUntouched(t, c, expired)
}

func TestAnUrgentTriggerDoesNotWaitForRoom(t *testing.T) {
	c := e2e.New(t, reservesRoom, waitsForRoom, withTrigger(spotTrigger))
	node := c.Node()
	deploymentOn(t, c, node)

	e2e.Edit(c, e2e.NodeNamed(node), interrupted)

	awaitReason(c, node, v1alpha1.PhaseDrained, "spot")
}
