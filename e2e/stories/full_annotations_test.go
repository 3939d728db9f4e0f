package stories_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

// nodeUnder returns a node of the first machine once its policy, with that onDelete, has taken effect.
func nodeUnder(c *e2e.Cluster, onDelete string, opts ...e2e.NodeOption) string {
	node := c.Node(append(opts, onFirstMachine)...)
	if onDelete == "Hold" {
		c.EditPolicy(deletesBy("Hold"))
		c.AwaitNode(node, "has the finalizer", v1alpha1.Held)
	}
	return node
}

func TestACancelOfAnUnrecordedRequestClearsItsUrgency(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	node := c.Node(e2e.NodeAnnotation(v1alpha1.AnnotationDeadline, "1s"), e2e.NodeAnnotation(v1alpha1.AnnotationUrgent, "true"), annotationsLeave(50))
	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseState)

	cancelRemoval(c, node)

	back := c.AwaitInService(node)
	require.NotContains(t, back.Labels, v1alpha1.LabelMachine)
	require.Empty(t, back.Annotations[v1alpha1.AnnotationDeadline])
	require.Empty(t, back.Annotations[v1alpha1.AnnotationUrgent])
}

func TestADeleteUnderHoldIsForOneMachineThoughTheAnnotationsAreFull(t *testing.T) {
	t.Parallel()
	for _, room := range []int{0, 260} {
		t.Run(fmt.Sprint(room), func(t *testing.T) {
			c := e2e.New(t, e2e.Terminating)
			node := nodeUnder(c, "Hold", e2e.NodeAnnotation(backupHold, ""))
			e2e.Edit(c, e2e.NodeNamed(node), annotationsLeave(room))

			c.MustKubectl("delete", "node", node, "--wait=false")

			c.AwaitNode(node, "waits", func(n *corev1.Node) bool { return v1alpha1.BlockedBy(n) != "" })
			reportMachine(t, c, node, "systemUUID", "second-uuid")
			c.MustKubectl("annotate", "node", node, bulkKey+"-", backupHold+"-")
			c.AwaitBlocked(node, v1alpha1.CauseState, "another machine", "second-uuid")
			require.Empty(t, c.Machine(node).Log().Terminates())
			c.MustKubectl("delete", "node", node, "--wait=false")
			c.AwaitGone(node)
		})
	}
}

func TestTheTakeoverOfAnUnrecordedRequestIsReported(t *testing.T) {
	t.Parallel()
	for _, ending := range []string{"deleted again", "cancelled"} {
		t.Run(ending, func(t *testing.T) {
			c := e2e.New(t, e2e.Terminating)
			node := c.Node(onFirstMachine, e2e.NodeAnnotation(v1alpha1.AnnotationDiscardLocalData, "true"), annotationsLeave(50))
			c.Delete(node)
			c.AwaitBlocked(node, v1alpha1.CauseState)

			reportMachine(t, c, node, "systemUUID", "second-uuid")

			require.Contains(t, plugin(t, c, 0, "plan", node).Stdout, "another machine")
			if ending == "cancelled" {
				cancelRemoval(c, node)
				c.AwaitInService(node)
			} else {
				awaitPreview(c, node, "another machine")
				require.Contains(t, c.Delete(node).Stderr, "another machine")
			}
			require.Empty(t, e2e.Get(c, e2e.NodeNamed(node)).Annotations[v1alpha1.AnnotationDiscardLocalData])
		})
	}
}

func TestASecondDeleteThatCannotBeRecordedFails(t *testing.T) {
	t.Parallel()
	for _, onDelete := range []string{"Convert", "Hold"} {
		t.Run(onDelete, func(t *testing.T) {
			c := e2e.New(t, e2e.Terminating)
			node := nodeUnder(c, onDelete, e2e.NodeAnnotation(backupHold, ""))
			c.Kubectl("delete", "node", node, "--wait=false")
			c.AwaitBlocked(node, v1alpha1.CauseHold)
			reportMachine(t, c, node, "systemUUID", "second-uuid")
			c.AwaitBlocked(node, v1alpha1.CauseState, "another machine")
			e2e.Edit(c, e2e.NodeNamed(node), annotationsLeave(10))
			awaitPreview(c, node, "another machine")

			answer := c.Kubectl("delete", "node", node, "--wait=false").Stderr

			require.Contains(t, answer, "was not deleted: its annotations are too near the limit")
			require.NotContains(t, answer, e2e.TerminationStarted)
			c.MustKubectl("annotate", "node", node, bulkKey+"-", backupHold+"-")
			c.Kubectl("delete", "node", node, "--wait=false")
			c.AwaitGone(node)
		})
	}
}
