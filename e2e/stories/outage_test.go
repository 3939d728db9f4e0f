package stories_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

// The stories share one outage, because each restart of the controller holds up the whole suite.
func TestWhileSundownIsDown(t *testing.T) {
	c := e2e.Exclusive(t)
	const holdLabel = "e2e.test/hold"
	c.Policy(c.Name+"-hold", e2e.Priority(1), func(spec *v1alpha1.TerminationPolicySpec) {
		spec.OnDelete, spec.NodeSelector.MatchLabels[holdLabel] = v1alpha1.OnDeleteHold, "true"
	})
	managed, dead, draining, held := c.Node(), c.Node(), c.Node(), c.Node(e2e.NodeLabel(holdLabel, "true"))
	c.AwaitNode(held, "has the finalizer", v1alpha1.Held)
	pod := c.BlockedPod(draining)
	c.Delete(draining)
	c.AwaitBlocked(draining, v1alpha1.CauseDisruptionBudget)

	c.StopControllers()

	t.Log("a managed node cannot be deleted")
	for _, node := range []string{managed, held} {
		require.Contains(t, c.Kubectl("delete", "node", node).Stderr, `failed calling webhook "delete.sundown.dev"`)
		require.Nil(t, e2e.Get(c.Cluster, e2e.NodeNamed(node)).DeletionTimestamp)
	}

	t.Log("Kubernetes still clears away a dead node")
	require.NoError(t, c.ClientAs(e2e.NodeController).Delete(t.Context(), e2e.NodeNamed(dead)))
	c.AwaitGone(dead)

	t.Log("nodes join and report their status")
	joined := e2e.NodeNamed(c.Name + "-joined")
	require.NoError(t, c.KubeletOf(joined.Name).Create(t.Context(), joined))
	for _, name := range []string{joined.Name, managed, draining} {
		node := e2e.Get(c.Cluster, e2e.NodeNamed(name))
		report := client.StrategicMergeFrom(node.DeepCopy())
		node.Status.NodeInfo.BootID = "rebooted"
		require.NoError(t, c.KubeletOf(name).Status().Patch(t.Context(), node, report))
		require.Equal(t, "rebooted", node.Status.NodeInfo.BootID)
	}
	c.MustKubectl("delete", "node", joined.Name)

	t.Log("the way out is to remove the policy label")
	c.MustKubectl("label", "node", managed, "sundown.dev/policy-")
	c.MustKubectl("delete", "node", managed)
	c.AwaitGone(managed)

	t.Log("and under Hold, the finalizer")
	c.MustKubectl("label", "node", held, "sundown.dev/policy-")
	c.MustKubectl("delete", "node", held, "--wait=false")
	stageNode(t, c.Cluster, held, e2e.NodeLabel(v1alpha1.LabelPhase, "draining"))
	require.Contains(t, c.Kubectl("label", "node", held, "sundown.dev/phase-").Stderr, "cannot be cancelled")
	c.MustKubectl("patch", "node", held, "-p", `{"metadata":{"$deleteFromPrimitiveList/finalizers":["sundown.dev/termination"]}}`)
	c.AwaitGone(held)

	t.Log("the guard holds")
	checkEveryGuardedKey(t, c.Cluster)
	checkEveryPairOfPhases(t, c.Cluster)

	t.Log("a cancel is accepted, and is carried out when Sundown is back")
	c.MustKubectl("label", "node", draining, "sundown.dev/phase-")
	cancelled := c.AwaitNode(draining, "has no phase", func(n *corev1.Node) bool { return v1alpha1.PhaseOf(n) == "" })
	require.True(t, cancelled.Spec.Unschedulable)
	c.StartController()
	require.False(t, c.AwaitInService(draining).Spec.Unschedulable)
	c.RequireUndisturbed(pod)
}
