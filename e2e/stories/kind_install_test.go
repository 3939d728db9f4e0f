package stories_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

// requireNoTraceOnKind asserts that no node shows a trace of Sundown, and that nothing of it judges requests.
func requireNoTraceOnKind(t *testing.T, c *e2e.KindCluster, node string) {
	t.Helper()
	worker := e2e.Get(c.Cluster, e2e.NodeNamed(node))
	require.False(t, worker.Spec.Unschedulable)
	require.NotContains(t, worker.Labels, corev1.LabelNodeExcludeBalancers)
	marks := c.MustKubectl("get", "nodes", "-o", "jsonpath={.items[*].metadata['labels','annotations','finalizers']}{.items[*].spec}")
	require.Contains(t, marks, e2e.PoolLabel)
	require.NotContains(t, marks, "sundown.dev")
	require.NotContains(t, marks, "scale-down-disabled")
	require.NotContains(t, c.MustKubectl("get", "-o", "name",
		"validatingwebhookconfigurations,validatingadmissionpolicies,validatingadmissionpolicybindings,clusterroles,clusterrolebindings"), "sundown")
}

func TestOnKindTheSealOutlivesUninstallingAndReinstalling(t *testing.T) {
	c := e2e.Kind(t)
	node := c.Node()
	pod := c.BlockedPod(node)
	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget)

	c.Run("make", "deploy") // over a running install it takes the order of an upgrade
	require.Contains(t, c.Undeploy(), node, "it names the node that is in flight")
	requireNoTraceOnKind(t, c, node)
	c.RequireUndisturbed(pod)

	c.HelmInstall([]string{"extraArgs={--settle=1h}"}) // holds the node sealed
	c.AwaitInService(node)
	c.AwaitPolicy(node, "")
	c.AwaitPolicy(node, c.Name)
	c.AwaitWebhook(node)
	c.Unblock(pod)
	c.Delete(node)
	c.AwaitSealed(node)
	place := func() error { return c.Client.Create(t.Context(), c.NewPod(node), client.DryRunAll) }
	c.Poll("the API server knows of the seal", func() error {
		if place() == nil {
			return errors.New("it admits a pod that names the node")
		}
		return nil
	})
	require.ErrorContains(t, place(), "ValidatingAdmissionPolicy")

	c.HelmUninstall()
	requireNoTraceOnKind(t, c, node)
	c.Poll("the node takes pods again", place)
}

// This one has to be the last on kind, since the worker does not come back.
func TestOnKindTheProviderRemovesTheContainerBeforeTheNodeGoes(t *testing.T) {
	c := e2e.Kind(t)
	c.Undeploy()
	c.HelmInstall(c.ContainerProvider(), e2e.Terminating)
	node := c.Node()
	pod := e2e.AwaitState(c.Cluster, c.Pod(node), "is ready", e2e.IsReady)
	c.AwaitWebhook(node)
	asked := time.Now()

	c.Delete(node)

	c.RequireOrder(awaitCleanExit(c, pod), c.AwaitPhase(node, "drained"))
	terminated := e2e.Await(c.Cluster, e2e.NodeNamed(node), "is terminated", func(e e2e.Event[*corev1.Node]) bool {
		return v1alpha1.PhaseOf(e.Object) == "terminated"
	})
	c.AwaitGone(node)
	require.False(t, c.HasContainer(node))
	require.Less(t, c.ContainerRemoved(node, asked), terminated.At)
	require.Equal(t, wholeRemoval, c.Phases(node))
}
