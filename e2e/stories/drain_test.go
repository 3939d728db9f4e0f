package stories_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

func TestAWatcherSeesEveryPhaseInOrder(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	pod := c.Pod(node)

	c.Delete(node)

	require.False(t, c.AwaitPhase(node, "terminable").Spec.Unschedulable, "cordoned while it only waits")
	draining := c.AwaitPhase(node, "draining")
	require.True(t, draining.Spec.Unschedulable, "the cordon comes in the same write as the phase")
	c.RequireOrder(draining, c.AwaitTerminating(pod).Object, e2e.AwaitDeleted(c, pod).Object, c.AwaitPhase(node, "drained"))
	c.AwaitGone(node)
	require.Equal(t, wholeRemoval, c.Phases(node))
}

func TestABudgetIsHonouredThroughout(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	web := c.Deployment(3, e2e.StartsAfter(time.Second))
	c.Budget(web, e2e.MinAvailable(2))

	// With nowhere to go, the first replacement stays Pending and the budget is spent.
	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget, c.Name+"/"+web.Name)
	spare := c.Node()
	c.AwaitGone(node)
	c.AwaitReplicas(web)

	requireMovedOneAtATime(t, c, web, spare)
}

// requireMovedOneAtATime holds that two of three replicas were ready throughout, and that all are now on that node.
func requireMovedOneAtATime(t *testing.T, c *e2e.Cluster, web *appsv1.Deployment, node string) {
	t.Helper()
	ready, started := map[string]bool{}, false
	for _, e := range c.PodHistory(web) {
		delete(ready, e.Object.Name)
		if !e.Gone && e2e.IsReady(e.Object) {
			ready[e.Object.Name] = true
		}
		if started = started || len(ready) == 3; started {
			require.GreaterOrEqual(t, len(ready), 2, "ready replicas after a change to %s", e.Object.Name)
		}
	}
	require.Len(t, ready, 3)
	for _, pod := range c.Pods(web) {
		require.Equal(t, node, pod.Spec.NodeName)
	}
}

func TestABlockedPodStallsNoOther(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	blocked, free := c.BlockedPod(node), c.Pod(node)

	c.Delete(node)
	e2e.AwaitDeleted(c, free)
	c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget, c.Name+"/"+blocked.Name)
	c.RequireUndisturbed(blocked)

	c.Unblock(blocked)
	c.AwaitGone(node)
}

func TestASlowPodGetsItsGrace(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	slow := c.Pod(node, e2e.Grace(time.Hour), e2e.StopsAfter(time.Hour))
	// This one takes long enough for a drain that ignored terminating pods to have finished.
	quicker := c.Pod(node, e2e.StopsAfter(2*time.Second))

	c.Delete(node)
	c.AwaitTerminating(slow)
	e2e.AwaitDeleted(c, quicker)
	require.Equal(t, new(int64(3600)), e2e.Get(c, slow).DeletionGracePeriodSeconds)
	require.NotContains(t, c.Phases(node), v1alpha1.Phase("drained"))

	e2e.Edit(c, slow, e2e.StopsAfter(0))
	c.RequireOrder(e2e.AwaitDeleted(c, slow).Object, c.AwaitPhase(node, "drained"))
	c.AwaitGone(node)
}

func TestFinishedMirrorAndDaemonPodsDoNotHoldTheDrain(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	staying := []*corev1.Pod{
		c.Finish(c.Pod(node), corev1.PodSucceeded),
		c.Finish(c.Pod(node), corev1.PodFailed),
		c.Pod(node, e2e.Mirror),
		c.Pods(c.DaemonSet())[0],
	}

	c.Delete(node)
	terminated := c.AwaitPhase(node, "terminated")
	c.AwaitGone(node)

	// Kubernetes itself collects them once the node is gone.
	for _, pod := range staying {
		for _, e := range e2e.History(c, pod) {
			if e.Gone || e.Object.DeletionTimestamp != nil {
				c.RequireOrder(terminated, e.Object)
			}
		}
	}
}

func TestABarePodIsEvictedOnRequest(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	pod := c.Pod(node, e2e.Bare)

	c.Delete(node)

	c.RequireOrder(e2e.AwaitDeleted(c, pod).Object, c.AwaitPhase(node, "drained"))
	c.AwaitGone(node)
}

func TestRemovingThePhaseLabelCancels(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	pod := c.BlockedPod(node)
	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget)

	c.MustKubectl("label", "node", node, v1alpha1.LabelPhase+"-")

	require.False(t, c.AwaitInService(node).Spec.Unschedulable)
	c.RequireUndisturbed(pod)
}

func TestADrainSurvivesDroppedWatches(t *testing.T) {
	c := e2e.Exclusive(t)
	c.RestartController("--leader-elect=false") // a slow restart would cost it the lease, and it would exit
	node := c.Node()
	pod := c.BlockedPod(node)
	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget)

	c.RestartAPIServer()
	c.Unblock(pod)

	e2e.AwaitDeleted(c.Cluster, pod)
	c.AwaitGone(node)
	// No timer knows of a new node: only a watch can bring it to the controller.
	c.AwaitPolicy(c.Node(), c.Name)
}
