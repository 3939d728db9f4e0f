package stories_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

var underMaintenance = e2e.NodeAnnotation(v1alpha1.AnnotationMaintenance, "kernel update")

func TestMaintenanceKeepsANodeDrainedAndItsSlotUntilTheAnnotationGoes(t *testing.T) {
	c := e2e.New(t, e2e.Terminating, pacedAt("1"), stopsDaemonPods)
	node := c.Node(neverScaledDown, e2e.NodeAnnotation(logsHold, ""))
	daemon := c.AwaitReadyPods(c.DaemonSet(), 1)[0]
	pod := c.Pod(node, e2e.Uses(c.ClaimOn(corev1.ReadWriteOnce, onNodes(node), localDisk)))
	next, operator := c.Node(), c.User(e2e.MayWriteNodes())

	c.MustKubectl("--as", operator.Name, "annotate", "node", node, v1alpha1.AnnotationMaintenance+"=kernel update")

	drained := awaitReason(c, node, v1alpha1.PhaseDrained, v1alpha1.ReasonMaintenance)
	require.True(t, drained.Spec.Unschedulable)
	require.False(t, v1alpha1.Sealed(drained) || v1alpha1.InLoadBalancers(drained))
	require.Empty(t, v1alpha1.BlockedBy(drained))
	require.True(t, wasEvicted(c, pod))
	c.AwaitEvent(node, "Terminable", "kernel update")
	c.Delete(next)
	c.AwaitBlocked(next, v1alpha1.CauseConcurrency, node+" (Maintenance)")
	awaitSeries(c, 1, "sundown_leaving_nodes", "policy="+c.Name, "reason=Maintenance", "phase=drained")
	require.Zero(t, sumSeries(c.Scrape()["sundown_oldest_node_seconds"], "policy="+c.Name, "phase=drained"), "that would raise the alert for a stuck drain")

	c.MustKubectl("--as", operator.Name, "annotate", "node", node, v1alpha1.AnnotationMaintenance+"-")

	back := c.AwaitInService(node)
	require.True(t, !back.Spec.Unschedulable && v1alpha1.InLoadBalancers(back))
	c.AwaitGone(next)
	c.RequireUndisturbed(daemon)
	require.Empty(t, c.Machine(node).Log().Calls)
}

func TestMaintenanceHasTheDeadlineAndTheLoadBalancerDelayOfARequest(t *testing.T) {
	c := e2e.New(t, drainDeadline("2s"), func(spec *v1alpha1.TerminationPolicySpec) { spec.Drain.LoadBalancerDelay = "1d" })
	node := c.Node()
	pod := c.BlockedPod(node)

	e2e.Edit(c, e2e.NodeNamed(node), underMaintenance)

	e2e.AwaitDeleted(c, pod)
	waiting := c.AwaitBlocked(node, v1alpha1.CauseLoadBalancer)
	require.Equal(t, v1alpha1.PhaseDraining, v1alpha1.PhaseOf(waiting), "drained would be the signal to restart it")
	require.Contains(t, waiting.Annotations[v1alpha1.AnnotationState], `"loadBalancerDelay":"24h"`)
	c.EditPolicy(func(spec *v1alpha1.TerminationPolicySpec) { spec.Drain.LoadBalancerDelay = "0s" })
	c.AwaitPhase(node, v1alpha1.PhaseDrained)
}

func TestANodeUnderMaintenanceMayStopAndBeInstalledAfresh(t *testing.T) {
	c := e2e.New(t, e2e.Terminating, withTrigger(deadTrigger), toleratesUnhealthy("100%"))
	node, witness := c.Node(onFirstMachine, underMaintenance), c.Node()
	c.AwaitPhase(node, v1alpha1.PhaseDrained)

	c.Machine(node).Vanish()
	c.SetReady(node, false)
	reportMachine(t, c, node, "machineID", "installed-afresh")
	c.SetReady(witness, false)

	c.AwaitGone(witness)
	require.Empty(t, c.Machine(node).Log().Calls)
	require.Empty(t, v1alpha1.BlockedBy(e2e.Get(c, e2e.NodeNamed(node))))
	c.SetReady(node, true)
	dropNodeAnnotation(c, node, v1alpha1.AnnotationMaintenance)
	c.AwaitInService(node)
}

func TestACancelEndsMaintenanceAndRemovesItsAnnotation(t *testing.T) {
	c := e2e.New(t)
	node := c.Node(underMaintenance)
	c.AwaitPhase(node, v1alpha1.PhaseDrained)

	cancelRemoval(c, node)

	require.NotContains(t, c.AwaitInService(node).Annotations, v1alpha1.AnnotationMaintenance)
}

func TestNoEditTurnsMaintenanceIntoATermination(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	node, patcher := c.Node(underMaintenance), c.User(e2e.MayWriteNodes())
	c.AwaitPhase(node, v1alpha1.PhaseDrained)

	for _, edit := range [][]string{
		{"label", v1alpha1.LabelReason + "-"}, {"label", "--overwrite", v1alpha1.LabelReason + "=Requested"},
		{"label", "--overwrite", v1alpha1.LabelPhase + "=terminable"}, {"annotate", v1alpha1.AnnotationState + "-"},
	} {
		require.Contains(t, c.Kubectl(append([]string{"--as", patcher.Name, edit[0], "node", node}, edit[1:]...)...).Stderr, "needs permission to delete")
	}

	t.Log("without its record, the labels are no request")
	first := removalOn(t, e2e.Get(c, e2e.NodeNamed(node))).ID()
	c.MustKubectl("annotate", "node", node, v1alpha1.AnnotationState+"-")
	c.AwaitNode(node, "is drained for maintenance again", func(n *corev1.Node) bool {
		state, _ := v1alpha1.ReadState(n) // the wait times out on an unreadable record
		return state.KeptDrained() && state.Removal.ID() != first
	})
	require.Empty(t, c.Machine(node).Log().Calls)
}

func TestMaintenanceThatIsMistypedStartsNothingAndSaysSo(t *testing.T) {
	c := e2e.New(t)
	off := c.Node(e2e.NodeAnnotation(v1alpha1.AnnotationMaintenance, "False"))
	labelled := c.Node(e2e.NodeLabel(v1alpha1.AnnotationMaintenance, "reboot"))

	c.AwaitEvent(labelled, "UnreadableValue", "only as an annotation")
	c.AwaitPhase(c.Node(e2e.NodeAnnotation(v1alpha1.AnnotationMaintenance, "")), v1alpha1.PhaseDrained)

	requireNeverLeft(t, c, off)
	requireNeverLeft(t, c, labelled)
}

func TestTheReleaseLeavesDrainOnlyRemovalsAloneAfterARollback(t *testing.T) {
	c := e2e.Exclusive(t, e2e.Terminating, withTrigger(spotTrigger), withTrigger(oldImageTrigger))
	release := c.Release()
	c.ReinstallAfterwards()
	nodes := []string{c.Node(underMaintenance), c.Node(interrupted), c.Node(onOldImage, e2e.NodeAnnotation(logsHold, ""))}
	for _, node := range nodes {
		c.AwaitPhase(node, v1alpha1.PhaseDrained)
	}

	installRelease(t, c, release)
	c.StartRelease(release)
	dropNodeAnnotation(c.Cluster, nodes[2], logsHold)

	for _, node := range nodes {
		c.AwaitBlocked(node, v1alpha1.CauseState, "version 2")
	}
	requireMachineUntouched(t, c.Cluster, nodes...)
}
