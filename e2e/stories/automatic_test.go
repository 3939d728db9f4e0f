package stories_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

// automaticDrain returns a node whose automatic removal waits for a pod that is slow to stop.
func automaticDrain(c *e2e.Cluster) (string, *corev1.Pod) {
	node := c.Node()
	pod := e2e.Edit(c, c.ReplicaPod(node, e2e.Grace(time.Hour)), e2e.StopsAfter(time.Hour))
	busyNode(c)
	c.EditPolicy(removesIdle())
	c.AwaitTerminating(pod)
	c.AwaitPhase(node, "draining")
	return node, pod
}

func TestOneAutomaticRemovalMovesPodsAtATime(t *testing.T) {
	c := e2e.New(t)
	first, slow := automaticDrain(c)
	second := c.Node(e2e.NodeAnnotation(v1alpha1.AnnotationDoNotDisrupt, "true"))
	c.ReplicaPod(second)
	dropNodeAnnotation(c, second, v1alpha1.AnnotationDoNotDisrupt)

	c.AwaitBlocked(second, v1alpha1.CauseConcurrency, "another automatic removal")
	e2e.Edit(c, slow, e2e.StopsAfter(0))
	c.AwaitGone(first, second)
}

func TestDoNotDisruptCancelsAnAutomaticRemoval(t *testing.T) {
	c := e2e.New(t)
	node, _ := automaticDrain(c)

	c.MustKubectl("annotate", "node", node, v1alpha1.AnnotationDoNotDisrupt+"=True")

	require.False(t, c.AwaitInService(node).Spec.Unschedulable)
	c.AwaitEvent(node, "Cancelled", "do-not-disrupt")
}

func TestARequestUpgradesAnAutomaticRemoval(t *testing.T) {
	c := e2e.New(t)
	node, slow := automaticDrain(c)

	c.Delete(node)
	c.AwaitNode(node, "is leaving on request", func(n *corev1.Node) bool { return !removalOn(t, n).Automatic && removalOn(t, n).By != "" })
	c.MustKubectl("annotate", "node", node, v1alpha1.AnnotationDoNotDisrupt+"=true")
	e2e.Edit(c, slow, e2e.StopsAfter(0))

	c.AwaitGone(node)
	require.Equal(t, append([]v1alpha1.Phase{"underutilized"}, wholeRemoval...), c.Phases(node))
}

func TestABlockedAutomaticRemovalGivesUpAndRests(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	pod := c.ReplicaPod(node)
	refuser := c.EvictionWebhook(pod)
	refuser.Refuse(403, "not now")
	busyNode(c)
	c.EditPolicy(removesIdle(func(u *v1alpha1.UnderutilizedSpec) { u.GiveUpAfter = "3s" }))

	c.AwaitBlocked(node, v1alpha1.CauseEviction)
	resting := c.AwaitBlocked(node, v1alpha1.CauseWindow, "is in a cooldown until")
	require.False(t, resting.Spec.Unschedulable)
	c.AwaitEvent(node, "Cancelled", "giveUpAfter")

	refuser.Allow()
	c.AwaitGone(node)
}

func TestWaitForRoomHoldsARequestUntilItsPodsFit(t *testing.T) {
	c := e2e.New(t, waitsForRoom)
	node := c.Node()
	pod := c.Pod(node, wantsCores("4"))
	busyNode(c)

	c.Delete(node)
	require.False(t, c.AwaitBlocked(node, v1alpha1.CauseNoRoom, pod.Name).Spec.Unschedulable)
	c.RequireUndisturbed(pod)

	c.Node()
	c.AwaitGone(node)
}
