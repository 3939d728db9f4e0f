package stories_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

func cancelRemoval(c *e2e.Cluster, node string) {
	c.MustKubectl("label", "node", node, v1alpha1.LabelPhase+"-")
}

func removalOn(t *testing.T, node *corev1.Node) *v1alpha1.Removal {
	t.Helper()
	state, err := v1alpha1.ReadState(node)
	require.NoError(t, err)
	return state.Removal
}

func TestACancelFromAnyPhaseUndoesOnlyOurChanges(t *testing.T) {
	for phase, stop := range map[v1alpha1.Phase]e2e.NodeOption{
		"terminable": e2e.NodeAnnotation(backupHold, ""),
		"draining":   func(*corev1.Node) {},
		"drained":    e2e.NodeAnnotation(logsHold, ""),
	} {
		t.Run(string(phase), func(t *testing.T) {
			c := e2e.New(t)
			node := c.Node(stop)
			if phase == "draining" {
				c.BlockedPod(node)
			}
			theirs := func(n *corev1.Node) {
				e2e.NodeLabel("example.com/ticket", "42")(n)
				n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: "example.com/repair", Effect: corev1.TaintEffectNoSchedule})
			}
			want := c.AwaitNode(node, "has been set up by the controller manager", func(n *corev1.Node) bool {
				return len(n.Spec.Taints) == 1 && n.Labels["beta.kubernetes.io/os"] != ""
			}).DeepCopy()
			theirs(want)

			c.Delete(node)
			c.AwaitNode(node, "waits in "+string(phase), func(n *corev1.Node) bool {
				return v1alpha1.PhaseOf(n) == phase && v1alpha1.BlockedBy(n) != ""
			})
			e2e.Edit(c, e2e.NodeNamed(node), theirs)
			cancelRemoval(c, node)

			// Kubernetes takes the cordon's taint off a moment later.
			c.AwaitInService(node)
			got := c.AwaitNode(node, "has two taints", func(n *corev1.Node) bool { return len(n.Spec.Taints) == 2 })
			require.Equal(t, want.Labels, got.Labels)
			require.Equal(t, want.Annotations, got.Annotations)
			require.Equal(t, want.Spec, got.Spec)
		})
	}
}

func TestACancelKeepsAnOperatorsCordon(t *testing.T) {
	c := e2e.New(t)
	node := c.Node(e2e.Cordoned)
	c.BlockedPod(node)

	c.Delete(node)
	c.AwaitPhase(node, "draining")
	cancelRemoval(c, node)

	require.True(t, c.AwaitInService(node).Spec.Unschedulable)
}

func TestCancellingAndDeletingAtOnceStartsAfreshEachTime(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	pod := c.BlockedPod(node)
	c.Delete(node)
	last := removalOn(t, c.AwaitPhase(node, "draining"))

	// The client is quick enough for both to land between two of the controller's looks; kubectl seldom is.
	unlabel := client.RawPatch("application/merge-patch+json", []byte(`{"metadata":{"labels":{"`+v1alpha1.LabelPhase+`":null}}}`))
	for range 8 {
		require.NoError(t, c.Client.Patch(t.Context(), e2e.NodeNamed(node), unlabel))
		require.ErrorContains(t, c.Client.Delete(t.Context(), e2e.NodeNamed(node)), "Sundown drains it first")

		next := removalOn(t, c.AwaitNode(node, "drains for the new request", func(n *corev1.Node) bool {
			return v1alpha1.PhaseOf(n) == "draining" && removalOn(t, n).ID() != last.ID()
		}))
		require.True(t, next.DrainStarted.After(last.DrainStarted))
		require.Equal(t, last.Changed, next.Changed, "our earlier cordon must not pass for an operator's")
		last = next
	}

	cancelRemoval(c, node)
	require.False(t, c.AwaitInService(node).Spec.Unschedulable)
	c.RequireUndisturbed(pod)
}

func TestUncordoningIsNoCancel(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	pod := c.BlockedPod(node)
	c.Delete(node)
	c.AwaitPhase(node, "draining")

	c.MustKubectl("uncordon", node)
	c.AwaitNode(node, "is uncordoned", func(n *corev1.Node) bool { return !n.Spec.Unschedulable })
	c.AwaitNode(node, "is cordoned again", func(n *corev1.Node) bool { return n.Spec.Unschedulable })
	c.AwaitEvent(node, "CordonedAgain", "kubectl label node "+node+" "+v1alpha1.LabelPhase+"-")

	c.Unblock(pod)
	c.AwaitGone(node)
	require.Equal(t, []v1alpha1.Phase{"terminable", "draining", "drained", "terminated"}, c.Phases(node))
}

func TestSettingThePhaseLabelRequestsARemoval(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	pod := c.Pod(node)

	c.MustKubectl("label", "node", node, v1alpha1.LabelPhase+"=terminable")

	c.RequireOrder(e2e.AwaitDeleted(c, pod).Object, c.AwaitPhase(node, "drained"))
	c.AwaitGone(node)
	require.Equal(t, []v1alpha1.Phase{"terminable", "draining", "drained", "terminated"}, c.Phases(node))
}
