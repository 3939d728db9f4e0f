package stories_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

func deletesBy(mode v1alpha1.OnDelete) e2e.PolicyOption {
	return func(spec *v1alpha1.TerminationPolicySpec) { spec.OnDelete = mode }
}

// requireDrainedFirst waits for the node to go, and asserts that it went through every phase and after its pod.
func requireDrainedFirst(t *testing.T, c *e2e.Cluster, node string, pod *corev1.Pod) {
	t.Helper()
	c.RequireOrder(e2e.AwaitDeleted(c, pod).Object, c.AwaitPhase(node, "drained"))
	c.AwaitGone(node)
	require.Equal(t, []v1alpha1.Phase{"terminable", "draining", "drained", "terminated"}, c.Phases(node))
}

func TestUnderHoldKubectlWaitsAndSucceeds(t *testing.T) {
	c := e2e.New(t, deletesBy("Hold"))
	node := c.Node()
	pod := c.Pod(node, e2e.StopsAfter(2*time.Second))

	result := c.Kubectl("delete", "node", node)

	require.Zero(t, result.ExitCode)
	require.Contains(t, result.Stderr, "cannot be cancelled")
	require.True(t, apierrors.IsNotFound(c.Client.Get(t.Context(), client.ObjectKey{Name: node}, &corev1.Node{})))
	requireDrainedFirst(t, c, node, pod)
}

func TestUnderHoldDeleteCollectionReachesEveryNode(t *testing.T) {
	c := e2e.New(t, deletesBy("Hold"), pacedAt("1"))
	nodes := []string{c.Node(), c.Node(), c.Node()}
	pods := []*corev1.Pod{c.Pod(nodes[0]), c.Pod(nodes[1]), c.Pod(nodes[2])}

	require.NoError(t, c.Client.DeleteAllOf(t.Context(), &corev1.Node{}, client.MatchingLabels{e2e.PoolLabel: c.Name}))

	for i, node := range nodes {
		requireDrainedFirst(t, c, node, pods[i])
	}
	require.Equal(t, 1, mostAtOnce(t, c, nodes))
}

func TestUnderHoldADryRunChangesNothing(t *testing.T) {
	c := e2e.New(t, deletesBy("Hold"))
	node := c.Node()

	result := c.Kubectl("delete", "node", node, "--dry-run=server")

	require.Zero(t, result.ExitCode)
	require.Contains(t, result.Stderr, "dry run")
	require.Nil(t, e2e.Get(c, e2e.NodeNamed(node)).DeletionTimestamp)
	require.Empty(t, c.Phases(node))
}

func TestUnderHoldADeleteCannotBeCancelled(t *testing.T) {
	c := e2e.New(t, deletesBy("Hold"))
	node := c.Node()
	pod := c.BlockedPod(node)
	c.MustKubectl("delete", "node", node, "--wait=false")
	before := removalOn(t, c.AwaitPhase(node, "draining"))

	// It is as good for the guard to refuse this as for the controller to put the label back.
	c.Kubectl("label", "node", node, v1alpha1.LabelPhase+"-")
	c.Unblock(pod)

	require.Equal(t, before.DrainStarted, removalOn(t, c.AwaitPhase(node, "terminated")).DrainStarted)
	c.AwaitGone(node)
}

func TestUnderHoldARequestByLabelCanBeCancelled(t *testing.T) {
	c := e2e.New(t, deletesBy("Hold"))
	node := c.Node()
	pod := c.BlockedPod(node)
	c.MustKubectl("label", "node", node, v1alpha1.LabelPhase+"=terminable")
	c.AwaitPhase(node, "draining")

	cancelRemoval(c, node)

	back := c.AwaitNode(node, "is uncordoned", func(n *corev1.Node) bool { return !n.Spec.Unschedulable })
	require.Empty(t, v1alpha1.PhaseOf(back))
	require.True(t, v1alpha1.Held(back))
	c.RequireUndisturbed(pod)
}

func TestChangingThePolicyMidDrainNeverRemovesANodeFromUnderItsPods(t *testing.T) {
	toConvert := func(c *e2e.Cluster) { c.EditPolicy(deletesBy("Convert")) }
	toHold := func(c *e2e.Cluster) { c.EditPolicy(deletesBy("Hold")) }
	outrank := func(c *e2e.Cluster) { c.Policy(c.Name+"-b", e2e.Priority(1), pacedAt("0")) }
	for name, story := range map[string]struct {
		mode   v1alpha1.OnDelete
		change func(*e2e.Cluster)
	}{
		"Hold becomes Convert": {"Hold", toConvert},
		"Convert becomes Hold": {"Convert", toHold},
		"Hold is outranked":    {"Hold", outrank},
		"Convert is outranked": {"Convert", outrank},
		"Hold is deleted":      {"Hold", func(c *e2e.Cluster) { c.MustKubectl("delete", "terminationpolicy", c.Name) }},
		"Hold selects other nodes": {"Hold", func(c *e2e.Cluster) {
			c.EditPolicy(func(spec *v1alpha1.TerminationPolicySpec) {
				spec.NodeSelector = v1alpha1.MatchLabels(map[string]string{e2e.PoolLabel: c.Name + "-other"})
			})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c := e2e.New(t, deletesBy(story.mode))
			node, witness := c.Node(), c.Node()
			pod := c.BlockedPod(node)
			c.Kubectl("delete", "node", node, "--wait=false")
			c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget)

			story.change(c)
			c.AwaitNode(witness, "shows the change", func(n *corev1.Node) bool {
				return n.Labels[v1alpha1.LabelPolicy] != c.Name || v1alpha1.Held(n) != (story.mode == "Hold")
			})
			c.Kubectl("delete", "node", node, "--wait=false") // an impatient second try
			c.RequireUndisturbed(pod)

			c.Unblock(pod)
			requireDrainedFirst(t, c, node, pod)
		})
	}
}
