package stories_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
	"github.com/sundown-dev/sundown/e2e/promises"
)

func TestARollTakesANodeOnlyWhenTheLastHasBeenReplaced(t *testing.T) {
	c := e2e.New(t, e2e.Terminating, pacedAt("1"), waitsForReplacement(true))
	c.Node() // it was there before, and replaces nothing
	_, second, third := startRoll(c)
	require.NotNil(t, awaitRoll(c, 0, 0, 2, 1).OwedSince)
	requireNeverDrained(t, c, second, third)

	c.Node()
	c.AwaitGone(second)
	c.AwaitBlocked(third, v1alpha1.CauseReplacement, second, "waitForReplacement: false", v1alpha1.AnnotationUrgent)
	awaitRoll(c, 1, 0, 1, 1)
	requireNeverDrained(t, c, third)

	c.Node()
	c.AwaitGone(third)
	awaitRoll(c, 2, 0, 0, 1)
	c.Node()
	finished := awaitRoll(c, 3, 0, 0, 0)
	require.False(t, finished.Running())
	require.Empty(t, finished.Nodes)
}

func TestDeletesThatDoNotWaitWarnThatThePoolMayRunShort(t *testing.T) {
	c := e2e.New(t, pacedAt("1"))
	first, second, third := c.Node(), c.Node(), c.Node()
	pod := c.BlockedPod(first)
	const warning = "may run short of nodes"

	require.NotContains(t, c.Delete(first).Stderr, warning)
	c.AwaitPhase(first, "draining")
	require.Contains(t, c.Delete(second).Stderr, warning)
	require.NotContains(t, plugin(t, c, 0, "delete", third, "--wait-for-replacement", "--wait=false").Stderr, warning)

	c.Unblock(pod)
	c.AwaitGone(first, second, third)
}

func TestAReplacementCountsOnlyOnceItTakesPods(t *testing.T) {
	c := e2e.New(t, pacedAt("1"), waitsForReplacement(true))
	_, second, third := startRoll(c)

	newcomer := c.Node(joinsNotReady, starting, e2e.Cordoned)
	c.AwaitBlocked(second, v1alpha1.CauseReplacement, newcomer+" is not Ready")
	c.SetReady(newcomer, true)
	c.AwaitBlocked(second, v1alpha1.CauseReplacement, newcomer+" is cordoned")
	c.MustKubectl("uncordon", newcomer)
	c.AwaitBlocked(second, v1alpha1.CauseReplacement, newcomer+" has the taint "+startUpTaint)
	requireNeverDrained(t, c, second, third)

	finishStarting(c, newcomer)
	c.AwaitGone(second)
}

func TestAReplacementThatDiesStopsTheRoll(t *testing.T) {
	c := e2e.New(t, pacedAt("1"), waitsForReplacement(true))
	first, second, third := startRoll(c)
	e2e.Edit(c, e2e.NodeNamed(second), e2e.NodeAnnotation(logsHold, ""))
	doomed := c.Node()
	c.AwaitBlocked(second, v1alpha1.CauseHold)

	c.SetReady(doomed, false)
	awaitRoll(c, 0, 1, 1, 1)
	e2e.Edit(c, e2e.NodeNamed(second), func(n *corev1.Node) { delete(n.Annotations, logsHold) })
	c.AwaitGone(second)
	c.Node()
	awaitRoll(c, 1, 0, 1, 1)
	c.AwaitBlocked(third, v1alpha1.CauseReplacement, doomed+" is not Ready")

	// It passes the queue, and is not owed a replacement of its own.
	c.Delete(doomed)
	c.AwaitGone(doomed)
	require.Contains(t, []string{first, second}, owedFor(awaitRoll(c, 1, 0, 1, 1))[0])
	requireNeverDrained(t, c, third)
	c.Node()
	c.AwaitGone(third)
}

func owedFor(roll *v1alpha1.Roll) (names []string) {
	for _, entry := range roll.Nodes {
		if entry.OwedSince != nil {
			names = append(names, entry.Name)
		}
	}
	return names
}

func TestAReplacementMayTakeTheOldNodesName(t *testing.T) {
	c := e2e.New(t, pacedAt("1"), waitsForReplacement(true))
	first, second, third := startRoll(c)

	c.Rejoin(first)

	c.AwaitGone(second)
	c.AwaitBlocked(third, v1alpha1.CauseReplacement, second)
}

func TestOwedReplacementsHoldUpOnlyRemovalsThatWait(t *testing.T) {
	c := e2e.New(t, pacedAt("1"))
	first, second, plain, urgent := c.Node(), c.Node(), c.Node(), c.Node()
	plugin(t, c, 0, "delete", first, second, "--wait-for-replacement", "--wait=false")
	c.AwaitGone(first)
	c.AwaitBlocked(second, v1alpha1.CauseReplacement, first)

	c.Delete(plain)
	plugin(t, c, 0, "delete", urgent, "--wait-for-replacement", "--now", "--wait=false")
	c.AwaitGone(plain, urgent)
	require.Equal(t, []string{first, urgent}, owedFor(awaitRoll(c, 0, 0, 1, 2)))
	requireNeverDrained(t, c, second)

	c.EditPolicy(waitsForReplacement(false))
	c.AwaitGone(second)
	c.Poll("the roll has finished", func() error { return errorIf(e2e.Get(c, policyOf(c)).Status.Roll.Running(), "it is running") })
}

func TestACancelDropsTheReplacementThatWouldBeOwed(t *testing.T) {
	c := e2e.New(t, pacedAt("1"))
	first, second := c.Node(), c.Node()
	c.BlockedPod(first)
	plugin(t, c, 0, "delete", first, second, "--wait-for-replacement", "--wait=false")
	awaitRoll(c, 0, 1, 1, 0)

	c.MustKubectl("label", "node", first, v1alpha1.LabelPhase+"-")

	c.AwaitGone(second)
	require.Equal(t, []string{second}, owedFor(awaitRoll(c, 0, 0, 0, 1)))
	require.NotContains(t, c.AwaitInService(first).Annotations, v1alpha1.AnnotationWaitForReplacement)
}

func TestAPercentageIsOfThePoolWithItsReplacements(t *testing.T) {
	c := e2e.New(t, pacedAt("50%"), waitsForReplacement(true))
	nodes := []string{c.Node(), c.Node(), c.Node(), c.Node()}
	for _, node := range nodes {
		c.Delete(node)
	}
	c.AwaitGone(nodes[:2]...)

	// Nodes that are still joining do not make the pool larger, nor do those that have gone make it smaller.
	slow := c.Node(joinsNotReady)
	c.Node(joinsNotReady)
	c.AwaitBlocked(nodes[2], v1alpha1.CauseReplacement, "is not Ready")
	requireNeverDrained(t, c, nodes[2:]...)
	c.SetReady(slow, true)
	c.AwaitGone(nodes[2])
	require.EqualValues(t, 4, awaitRoll(c, 1, 0, 1, 2).PoolSize)
	requireNeverDrained(t, c, nodes[3])
}

func TestAMachineStaysUntilThePolicyKnowsThatItWillBeMissing(t *testing.T) {
	c := e2e.New(t, e2e.Terminating, waitsForReplacement(true))
	node := c.Node()
	allow := refuseStatusWrites(t, c)

	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseReplacement, "does not list the node")
	require.Empty(t, c.Machine(node).Log().Terminates())

	allow()
	c.AwaitGone(node)
	awaitRoll(c, 0, 0, 0, 1)
}

func TestARollFinishesAZoneAndItsReplacementsBeforeTheNext(t *testing.T) {
	c := e2e.New(t, pacedAt("2"), waitsForReplacement(true), rollsByZone)
	// The first request chooses the zone, though it is not the first by name.
	b1, a1, b2, a2, b3 := c.Node(zoned("b")), c.Node(zoned("a")), c.Node(zoned("b")), c.Node(zoned("a")), c.Node(zoned("b"))
	urgent := c.Node(zoned("c"))
	c.Delete(b1)
	c.AwaitPhase(b1, "draining")
	for _, node := range []string{a1, b2, a2, b3} {
		c.Delete(node)
	}
	c.AwaitGone(b1, b2)
	require.Equal(t, corev1.LabelTopologyZone+"=b", awaitRoll(c, 0, 0, 3, 2).Current)

	c.Node(zoned("b"))
	c.Node(zoned("b"))
	c.AwaitGone(b3)
	c.AwaitBlocked(a1, v1alpha1.CauseReplacement, b3)
	plugin(t, c, 0, "delete", urgent, "--now", "--wait-for-replacement=false")
	requireNeverDrained(t, c, a1, a2)

	c.Node(zoned("b"))
	c.AwaitGone(a1, a2)
}

func TestRollByAloneKeepsDrainsToOneValue(t *testing.T) {
	c := e2e.New(t, rollsByZone)
	a1, unlabelled, a2 := c.Node(zoned("a")), c.Node(), c.Node(zoned("a"))
	pod := c.BlockedPod(a1)
	c.Delete(a1)
	c.AwaitPhase(a1, "draining")

	c.Delete(unlabelled)
	c.Delete(a2)
	c.AwaitGone(a2)
	c.AwaitBlocked(unlabelled, v1alpha1.CauseConcurrency, "one value of "+corev1.LabelTopologyZone)

	c.Unblock(pod)
	c.RequireOrder(c.AwaitPhase(a1, "terminated"), c.AwaitPhase(unlabelled, "draining"))
	awaitRoll(c, 3, 0, 0, 0)
}

func TestANodeSaysThatItLacksTheLabelOfRollBy(t *testing.T) {
	c := e2e.New(t, func(spec *v1alpha1.TerminationPolicySpec) { spec.RollBy = "zone" })
	node := c.Node(zoned("a"))
	c.Delete(node)
	c.AwaitEvent(node, "Caution", "has no label zone")
}

func TestALongQueueIsNotRewrittenAtEachStepOfARoll(t *testing.T) {
	c := e2e.New(t, pacedAt("1"), waitsForReplacement(true))
	var nodes []string
	for range 10 {
		nodes = append(nodes, c.Node())
	}
	plugin(t, c, 0, append([]string{"delete", "--wait=false"}, nodes...)...)
	last := c.AwaitBlocked(nodes[9], v1alpha1.CauseReplacement, "others go first", "kubectl sundown status")

	for _, node := range nodes[:3] {
		c.AwaitGone(node)
		c.Node()
	}
	c.AwaitBlocked(nodes[8], v1alpha1.CauseReplacement, nodes[3])
	require.Equal(t, last.ResourceVersion, e2e.Get(c, last).ResourceVersion)
}

func TestTheCheckerCatchesARollThatRunsShort(t *testing.T) {
	c := e2e.Exclusive(t, pacedAt("1"), waitsForReplacement(true))
	_, second, _ := startRoll(c.Cluster)

	// Sundown goes by its account, and this takes what is owed out of it.
	policy := e2e.Get(c.Cluster, policyOf(c.Cluster))
	require.NoError(t, c.Impostor().Status().Patch(t.Context(), policy, mergePatch(`{"status":{"roll":null}}`)))

	c.AwaitViolation(promises.Rolling, second, "short of 2 nodes")
}
