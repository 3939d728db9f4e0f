package stories_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

// awaitCleanExit returns the pod as its kubelet first reported it stopped. A drain waits no longer than that,
// though the kubelet removes the object a moment later.
func awaitCleanExit(c *e2e.KindCluster, pod *corev1.Pod) *corev1.Pod {
	return e2e.AwaitState(c.Cluster, pod, "has exited cleanly", func(p *corev1.Pod) bool { return p.Status.Phase == corev1.PodSucceeded })
}

func TestOnKindAPodRunsItsPreStopHookAndGetsSIGTERM(t *testing.T) {
	c := e2e.Kind(t)
	node := c.Node()
	pod := e2e.AwaitState(c.Cluster, c.Pod(node), "is ready", e2e.IsReady)
	c.AwaitWebhook(node)

	c.Delete(node)

	last := awaitCleanExit(c, pod)
	exit := last.Status.ContainerStatuses[0].State.Terminated
	require.NotNil(t, exit)
	require.Equal(t, "preStop, then SIGTERM", exit.Message)
	c.RequireOrder(last, c.AwaitPhase(node, "drained"))
	c.AwaitGone(node)
	require.Equal(t, wholeRemoval, c.Phases(node))
	require.True(t, c.HasContainer(node), "provider None leaves the machine alone")
}

func TestOnKindABudgetedDeploymentStaysAvailable(t *testing.T) {
	c := e2e.Kind(t)
	node := c.Node()
	web := c.Deployment(3)
	c.Budget(web, e2e.MinAvailable(2))
	other := c.Node()

	c.Delete(node)

	c.AwaitGone(node)
	c.AwaitReplicas(web)
	requireMovedOneAtATime(t, c.Cluster, web, other)
}

func TestOnKindAnIdleWorkerIsRemovedUnasked(t *testing.T) {
	c := e2e.Kind(t)
	node := c.Node()
	web := c.Deployment(1)
	kept := c.Node(e2e.NodeAnnotation(v1alpha1.AnnotationDoNotDisrupt, "true"))

	c.EditPolicy(removesIdle())

	c.AwaitGone(node)
	require.Equal(t, append([]v1alpha1.Phase{"underutilized"}, wholeRemoval...), c.Phases(node))
	c.AwaitReplicas(web)
	require.Equal(t, kept, c.Pods(web)[0].Spec.NodeName)
	require.NotContains(t, c.Phases(kept), v1alpha1.Phase("terminable"))
}

func TestOnKindAWorkerThatDiesMidDrainIsStillRemoved(t *testing.T) {
	c := e2e.Kind(t, stuckSoon)
	node := c.Node()
	pod := e2e.AwaitState(c.Cluster, c.Pod(node, e2e.Grace(2*time.Second)), "is ready", e2e.IsReady)
	c.Budget(pod, e2e.MinAvailable(1), func(b *policyv1.PodDisruptionBudget) {
		b.Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow)
	})
	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget)

	c.StopKubelet(node)

	dead := c.AwaitNode(node, "is not Ready", func(n *corev1.Node) bool { return !e2e.KubeletReports(n) })
	evicted := c.AwaitTerminating(pod).Object
	c.RequireOrder(dead, evicted)
	drained := e2e.Await(c.Cluster, e2e.NodeNamed(node), "is drained", func(e e2e.Event[*corev1.Node]) bool {
		return v1alpha1.PhaseOf(e.Object) == "drained"
	})
	require.False(t, drained.At.Before(evicted.DeletionTimestamp.Time), "the pod is owed its grace, though no kubelet answers")
	c.AwaitGone(node)
	require.Equal(t, wholeRemoval, c.Phases(node))
}

func TestOnKindTheLeaderDrainsItsOwnNode(t *testing.T) {
	c := e2e.Kind(t)
	node := c.Node()
	c.MoveSundownTo(node)
	leader, pod := c.Leader(), e2e.AwaitState(c.Cluster, c.Pod(node), "is ready", e2e.IsReady)
	require.Equal(t, node, leader.Spec.NodeName)

	c.Delete(node)

	c.RequireOrder(awaitCleanExit(c, pod), c.AwaitTerminating(leader).Object, awaitCleanExit(c, leader), c.AwaitPhase(node, "drained"))
	c.AwaitGone(node)
	require.Equal(t, wholeRemoval, c.Phases(node))
	require.NotEqual(t, node, c.Leader().Spec.NodeName)
}

func TestOnKindARollingRestartFailsNoDelete(t *testing.T) {
	c := e2e.Kind(t)
	node := c.Node()
	pod := c.BlockedPod(node)
	deletes := 0

	c.RestartSundown(func() {
		deletes++
		err := c.Client.Delete(t.Context(), e2e.NodeNamed(node))
		require.EqualValues(t, "TerminationStarted", apierrors.ReasonForError(err), "delete %d: %v", deletes, err)
	})

	t.Logf("%d deletes were converted", deletes)
	c.Unblock(pod)
	c.AwaitGone(node)
	require.Equal(t, wholeRemoval, c.Phases(node))
}
