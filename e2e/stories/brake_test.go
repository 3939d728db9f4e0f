package stories_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

func TestAnOutageTerminatesNothingAndOneDeadNodeIsReplaced(t *testing.T) {
	c := e2e.Exclusive(t, e2e.Terminating, pacedAt("10%"))
	nodes := addNodes(c.Cluster, 100)
	down, stillDead := nodes[1:50], nodes[0]
	for _, node := range nodes[:50] {
		c.SetReady(node, false)
	}

	c.EditPolicy(withTrigger(deadTrigger))

	for _, node := range nodes[:50] {
		awaitHeldBack(c.Cluster, node, v1alpha1.CauseUnhealthy, "trigger dead", "maxUnhealthy")
	}
	awaitPolicyStatus(c.Cluster, "has the brake", func(s v1alpha1.TerminationPolicyStatus) bool {
		return s.Brake != nil && s.Brake.Unhealthy == 50 && s.Brake.Allowed == 20
	})
	awaitSeries(c.Cluster, 1, "sundown_brake", "policy="+c.Name)
	require.Contains(t, plugin(t, c.Cluster, 0, "status", stillDead).Stderr, "50 unhealthy nodes and maxUnhealthy allows 20")

	t.Log("the brake stays on for five minutes after the outage, though the leader that saw it has gone")
	c.StopControllers()
	for _, node := range down {
		c.SetReady(node, true)
	}
	recovered := time.Now()
	c.StartController()
	awaitHeldBack(c.Cluster, stillDead, v1alpha1.CauseUnhealthy, "were unhealthy lately")
	status := awaitPolicyStatus(c.Cluster, "says when it ends", func(s v1alpha1.TerminationPolicyStatus) bool { return s.Brake != nil && s.Brake.Until != nil })
	require.GreaterOrEqual(t, status.Brake.Until.Sub(recovered), 5*time.Minute)
	for _, node := range nodes {
		requireNeverLeft(t, c.Cluster, node)
	}

	t.Log("with most of that time cut out, it is released by its timer")
	ends := time.Now().Add(3 * time.Second).Truncate(time.Second)
	require.NoError(t, c.Client.Status().Patch(t.Context(), policyOf(c.Cluster), mergePatch(fmt.Sprintf(`{"status":{"brake":{"until":%q}}}`, ends.UTC().Format(time.RFC3339)))))
	require.False(t, removalOn(t, awaitReason(c.Cluster, stillDead, v1alpha1.PhaseTerminable, "dead")).At.Before(ends))
	requireNodeOutlivedMachine(t, c.Cluster, stillDead)
	awaitSeries(c.Cluster, 0, "sundown_brake", "policy="+c.Name)
	requireMachineUntouched(t, c.Cluster, nodes[1:]...)
}

func TestTheBrakeIsCheckedAgainAtTheCordonAndBeforeARepairsCommit(t *testing.T) {
	c := e2e.New(t, e2e.Terminating, pacedAt("1"), waitsForReplacement(false), toleratesUnhealthy("1"), withTrigger(kernelTrigger), withTrigger(oldImageTrigger))
	first, second := c.Node(), c.Node()
	pod := c.BlockedPod(first)
	reportCondition(t, c, first, deadlock, corev1.ConditionTrue)
	c.AwaitBlocked(first, v1alpha1.CauseDisruptionBudget)
	queued := c.Node(onOldImage)
	c.AwaitBlocked(queued, v1alpha1.CauseConcurrency)

	reportCondition(t, c, second, deadlock, corev1.ConditionTrue)
	awaitHeldBack(c, second, v1alpha1.CauseUnhealthy)
	c.Unblock(pod)
	c.EditPolicy(pacedAt("3"))

	require.Equal(t, v1alpha1.PhaseDrained, v1alpha1.PhaseOf(c.AwaitBlocked(first, v1alpha1.CauseUnhealthy)))
	require.Equal(t, v1alpha1.PhaseTerminable, v1alpha1.PhaseOf(c.AwaitBlocked(queued, v1alpha1.CauseUnhealthy)))
	requireMachineUntouched(t, c, first, second, queued)

	t.Log("a person's delete goes on, and raising maxUnhealthy releases the rest at once")
	deleted := c.Node()
	c.Delete(deleted)
	c.AwaitGone(deleted)
	c.EditPolicy(toleratesUnhealthy("2"))
	c.AwaitGone(first, second, queued)
}

func TestTheBrakeHoldsBackScaleDown(t *testing.T) {
	c := e2e.New(t, e2e.Terminating, toleratesUnhealthy("1"))
	busyNode(c)
	idle := c.Node()
	for _, node := range addNodes(c, 2) {
		c.SetReady(node, false)
	}

	c.EditPolicy(removesIdle())

	awaitKept(t, c, idle, v1alpha1.CauseUnhealthy)
	require.Contains(t, plugin(t, c, 0, "plan", "--scale-down", idle).Stdout, idle)
	c.EditPolicy(toleratesUnhealthy("2"))
	c.AwaitGone(idle)
}

func TestTheBrakeLeavesOutNodesThatAreJoiningOrUnderMaintenance(t *testing.T) {
	c := e2e.New(t, e2e.Terminating, toleratesUnhealthy("1"), withTrigger(deadTrigger))
	joining, rebooting, dead := addNodes(c, 2, joinsNotReady), addNodes(c, 2, underMaintenance), c.Node()
	for _, node := range rebooting {
		c.AwaitPhase(node, v1alpha1.PhaseDrained)
		c.SetReady(node, false)
	}

	c.SetReady(dead, false)

	requireNodeOutlivedMachine(t, c, dead)
	for i := range 2 {
		awaitHeldBack(c, joining[i], v1alpha1.CauseWindow, "never been Ready")
		requireMachineUntouched(t, c, joining[i], rebooting[i])
	}
	require.Nil(t, e2e.Get(c, policyOf(c)).Status.Brake)
}

func TestANewPolicyCountsItsUnhealthyNodesBeforeItHasLabelledThem(t *testing.T) {
	c := e2e.New(t)
	nodes := addNodes(c, 10)
	for _, node := range nodes[:5] {
		reportCondition(t, c, node, deadlock, corev1.ConditionTrue)
	}

	c.Policy(c.Name+"-repair", e2e.Priority(1), e2e.Terminating, withTrigger(kernelTrigger))

	for _, node := range nodes[:5] {
		awaitHeldBack(c, node, v1alpha1.CauseUnhealthy)
		requireNeverLeft(t, c, node)
	}
}

func TestARepairByTheTaintOfANotReadyNodeSparesOneThatIsJoining(t *testing.T) {
	c := e2e.New(t, e2e.Terminating, withTrigger(v1alpha1.Trigger{Name: "not-ready", Taint: corev1.TaintNodeNotReady}))

	node := c.Node(joinsNotReady)

	awaitHeldBack(c, node, v1alpha1.CauseWindow, "never been Ready")
}
