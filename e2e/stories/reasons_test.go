package stories_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

func TestAHigherReasonReplacesALowerUntilTheCommit(t *testing.T) {
	c := e2e.New(t, e2e.Terminating, removesIdle(), withTrigger(kernelTrigger), withTrigger(oldImageTrigger))
	busyNode(c)
	node := c.Node(e2e.NodeAnnotation(logsHold, ""))
	started := removalOn(t, awaitReason(c, node, v1alpha1.PhaseDrained, v1alpha1.ReasonUnderutilized)).DrainStarted

	e2e.Edit(c, e2e.NodeNamed(node), onOldImage)
	awaitReason(c, node, v1alpha1.PhaseDrained, "old-image")
	reportCondition(t, c, node, deadlock, corev1.ConditionTrue)
	awaitReason(c, node, v1alpha1.PhaseDrained, "kernel")
	e2e.Edit(c, e2e.NodeNamed(node), underMaintenance)
	awaitReason(c, node, v1alpha1.PhaseDrained, v1alpha1.ReasonMaintenance)
	c.AwaitEvent(node, "ReasonChanged", "from kernel to Maintenance")
	dropNodeAnnotation(c, node, logsHold)
	c.Delete(node)

	require.Equal(t, started, removalOn(t, c.AwaitNode(node, "is committed", v1alpha1.Committed)).DrainStarted)
	awaitReason(c, node, v1alpha1.PhaseTerminated, v1alpha1.ReasonRequested)
	require.True(t, c.Machine(node).Log().Terminates()[0].Replace)
}

func TestTheQueueHasPeopleFirstThenTriggersInTheirOrderThenScaleDown(t *testing.T) {
	c := e2e.New(t, e2e.Terminating, pacedAt("1"), waitsForReplacement(false), withTrigger(kernelTrigger), withTrigger(oldImageTrigger))
	busyNode(c)
	keeper := c.Node(underMaintenance)
	c.AwaitPhase(keeper, v1alpha1.PhaseDrained)
	idle, expired, broken, serviced, deleted := c.Node(), c.Node(onOldImage), c.Node(), c.Node(), c.Node()
	reportCondition(t, c, broken, deadlock, corev1.ConditionTrue)
	e2e.Edit(c, e2e.NodeNamed(serviced), underMaintenance)
	c.AwaitBlocked(serviced, v1alpha1.CauseConcurrency)
	deleteAndQueue(c, deleted)
	c.EditPolicy(removesIdle())
	for _, node := range []string{idle, expired, broken} {
		c.AwaitNode(node, "waits for a slot", func(n *corev1.Node) bool {
			return v1alpha1.PhaseOf(n) == v1alpha1.PhaseTerminable && isBlockedBy(n, v1alpha1.CauseConcurrency, keeper)
		})
	}

	e2e.Edit(c, e2e.NodeNamed(keeper), neverScaledDown)
	dropNodeAnnotation(c, keeper, v1alpha1.AnnotationMaintenance)
	first := c.AwaitPhase(serviced, v1alpha1.PhaseDrained)
	e2e.Edit(c, e2e.NodeNamed(serviced), neverScaledDown)
	dropNodeAnnotation(c, serviced, v1alpha1.AnnotationMaintenance)

	draining := func(node string) *corev1.Node { return c.AwaitPhase(node, v1alpha1.PhaseDraining) }
	c.RequireOrder(first, draining(deleted), draining(broken), draining(expired), draining(idle))
}

func TestNoEditOfItsTriggerTurnsADrainIntoATermination(t *testing.T) {
	c := e2e.New(t, e2e.Terminating, withTrigger(oldImageTrigger, onlyDrains))
	c.Node()
	node := c.Node(onOldImage)
	awaitReason(c, node, v1alpha1.PhaseDrained, "old-image")

	c.EditPolicy(withTrigger(oldImageTrigger))

	c.AwaitEvent(node, "Caution", "began as a drain and stays one")
	require.Empty(t, c.Machine(node).Log().Calls)

	c.EditPolicy(func(spec *v1alpha1.TerminationPolicySpec) { spec.Triggers = nil })
	c.AwaitInService(node)
	require.Empty(t, c.Machine(node).Log().Calls)
}

func TestAnEditOfItsTriggerTurnsATerminationIntoADrain(t *testing.T) {
	c := e2e.New(t, e2e.Terminating, withTrigger(oldImageTrigger))
	node := c.Node(onOldImage, e2e.NodeAnnotation(logsHold, ""))
	c.AwaitBlocked(node, v1alpha1.CauseHold)

	c.EditPolicy(withTrigger(oldImageTrigger, onlyDrains))

	c.AwaitNode(node, "waits for nothing", func(n *corev1.Node) bool { return v1alpha1.BlockedBy(n) == "" && removalOn(t, n).DrainOnly })
	requireMachineUntouched(t, c, node)
}

func TestADeleteAfterMaintenanceMakesTheChecksThatItSkipped(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	node := c.Node(underMaintenance)
	c.AwaitPhase(node, v1alpha1.PhaseDrained)
	late := c.Pod(node)
	c.AwaitEvent(node, "Caution", late.Name, "not evicted")
	c.Machine(node).OnStatus(e2e.Fails(http.StatusInternalServerError, "out of order"))

	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseProvider, "out of order")
	c.Machine(node).OnStatus(e2e.Obeys())

	requireNodeOutlivedMachine(t, c, node)
	require.True(t, wasEvicted(c, late))
}

func TestUnderHoldADeleteThatIsDeniedLeavesMaintenanceAsItIs(t *testing.T) {
	c := e2e.New(t, e2e.Terminating, deletesBy(v1alpha1.OnDeleteHold))
	node := c.Node(underMaintenance)
	c.AwaitPhase(node, v1alpha1.PhaseDrained)
	protection := c.NodeDeleteWebhook(node)
	protection.Refuse(http.StatusForbidden, "protected")

	require.Contains(t, c.Kubectl("delete", "node", node, "--wait=false").Stderr, "protected")
	protection.Allow()

	witness := c.Pod(node)
	c.AwaitEvent(node, "Caution", witness.Name, "not evicted")
	require.Equal(t, v1alpha1.ReasonMaintenance, v1alpha1.ReasonOf(e2e.Get(c, e2e.NodeNamed(node))))
	require.Empty(t, c.Machine(node).Log().Calls)

	c.MustKubectl("delete", "node", node, "--wait=false")
	requireNodeOutlivedMachine(t, c, node)
}

func TestANodeThatWaitsForAWindowIsStillRepaired(t *testing.T) {
	c := e2e.New(t, e2e.Terminating, pacedAt("0"), withTrigger(oldImageTrigger), withTrigger(kernelTrigger))
	node := c.Node(onOldImage)
	c.AwaitBlocked(node, v1alpha1.CauseConcurrency)
	c.EditPolicy(withTrigger(oldImageTrigger, closedWindow), pacedAt("1"))
	c.AwaitBlocked(node, v1alpha1.CauseWindow)

	reportCondition(t, c, node, deadlock, corev1.ConditionTrue)

	awaitReason(c, node, v1alpha1.PhaseTerminated, "kernel")
}

func TestARepairGoesOnWhenTheNodeGetsWorse(t *testing.T) {
	for _, wait := range []v1alpha1.Duration{"0s", "2s"} {
		t.Run(string(wait), func(t *testing.T) {
			silent := v1alpha1.Trigger{Name: "silent", Condition: &v1alpha1.TriggerCondition{Type: "Ready", Status: "Unknown"}, For: wait}
			c := e2e.New(t, e2e.Terminating, withTrigger(deadTrigger), withTrigger(silent))
			node := c.Node(e2e.NodeAnnotation(logsHold, ""))
			c.SetReady(node, false)
			awaitReason(c, node, v1alpha1.PhaseDrained, "dead")

			reportCondition(t, c, node, "Ready", corev1.ConditionUnknown)

			awaitReason(c, node, v1alpha1.PhaseDrained, "silent")
		})
	}
}

func TestMaintenanceThatTakesOverADrainedNodeStillWaitsForLoadBalancersAndAReboot(t *testing.T) {
	c := e2e.New(t, e2e.Terminating, withTrigger(oldImageTrigger), func(spec *v1alpha1.TerminationPolicySpec) { spec.Drain.LoadBalancerDelay = "1h" })
	node := c.Node(onOldImage, func(n *corev1.Node) { n.Status.NodeInfo.BootID = "first-boot" })
	c.AwaitBlocked(node, v1alpha1.CauseLoadBalancer)

	require.Contains(t, plugin(t, c, 3, "drain", node, "--timeout=2s").Stderr, "load balancers")
	awaitReason(c, node, v1alpha1.PhaseDrained, v1alpha1.ReasonMaintenance)
	plugin(t, c, 3, "uncordon", node, "--after-reboot", "--timeout=500ms")
}
