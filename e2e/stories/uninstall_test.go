package stories_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

func TestUninstallingLeavesNothingBehind(t *testing.T) {
	c := e2e.Exclusive(t, deletesBy(v1alpha1.OnDeleteHold), pacedAt("2"))
	idle, draining, deleted, queued := c.Node(), c.Node(), c.Node(), c.Node()
	c.BlockedPod(draining)
	last := c.BlockedPod(deleted)
	c.AwaitNode(deleted, "has the finalizer", v1alpha1.Held)
	c.MustKubectl("delete", "node", deleted, "--wait=false")
	c.MustKubectl("label", "node", draining, v1alpha1.LabelPhase+"=terminable")
	c.AwaitBlocked(deleted, v1alpha1.CauseDisruptionBudget)
	c.AwaitBlocked(draining, v1alpha1.CauseDisruptionBudget)
	c.MustKubectl("label", "node", queued, v1alpha1.LabelPhase+"=terminable")
	c.AwaitBlocked(queued, v1alpha1.CauseConcurrency)

	// A removal that cannot be cancelled keeps Sundown installed.
	output, err := c.Make("undeploy", "TIMEOUT=3s")
	require.Error(t, err)
	require.Regexp(t, `still in flight: .*node `+deleted+` \(draining, blocked by DisruptionBudget\)`, output)
	require.Contains(t, output, "with no policy it protects no other node")
	c.MustKubectl("get", "validatingwebhookconfiguration", "sundown")

	c.Unblock(last)
	c.ReinstallAfterwards()
	controller := c.Controller() // its service account is about to go, and then it exits by itself
	_, err = c.Make("undeploy")
	require.NoError(t, err)

	c.AwaitGone(deleted)
	for _, name := range []string{idle, draining, queued} {
		node := e2e.Get(c.Cluster, e2e.NodeNamed(name))
		require.False(t, node.Spec.Unschedulable, name)
		require.NotContains(t, node.Labels, corev1.LabelNodeExcludeBalancers)
		require.NotContains(t, node.Annotations, v1alpha1.AnnotationScaleDownDisabled)
		require.NotContains(t, c.MustKubectl("get", "node", name, "-o", "yaml"), "sundown.dev")
	}
	require.NotContains(t, c.MustKubectl("get", "-o", "name",
		"validatingwebhookconfigurations,validatingadmissionpolicies,validatingadmissionpolicybindings,crds,clusterroles,clusterrolebindings,priorityclasses"), "/sundown")
	require.Empty(t, c.MustKubectl("get", "namespace", v1alpha1.DefaultNamespace, "--ignore-not-found", "-o", "name"))
	controller.Kill()
}
