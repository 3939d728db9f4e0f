package stories_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

const enableDaemonEviction = "cluster-autoscaler.kubernetes.io/enable-ds-eviction"

func stopsDaemonPods(spec *v1alpha1.TerminationPolicySpec) {
	spec.Drain.DaemonPods = v1alpha1.DaemonPodsStop
}

// awaitSuccessor returns the pod that the DaemonSet runs in place of an earlier one.
func awaitSuccessor(c *e2e.Cluster, daemons *appsv1.DaemonSet, earlier *corev1.Pod) *corev1.Pod {
	e2e.AwaitDeleted(c, earlier)
	return c.AwaitReadyPods(daemons, 1)[0]
}

func TestADaemonPodThatAsksForItIsStoppedLastWithItsGrace(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	node := c.Node(e2e.NodeAnnotation(logsHold, ""))
	agent := c.Pods(c.DaemonSet(e2e.PodAnnotation(enableDaemonEviction, "true"), e2e.Grace(time.Minute), e2e.StopsAfter(2*time.Second)))[0]
	c.DaemonSet()
	application := c.Pod(node)

	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseHold, logsHold)
	c.RequireUndisturbed(agent)
	released := dropNodeAnnotation(c, node, logsHold)

	committed := c.AwaitNode(node, "is committed", v1alpha1.Committed)
	require.Equal(t, map[string][]int{application.Name: {http.StatusCreated}, agent.Name: {http.StatusCreated}}, evictionReplies(t, c, node))
	stopping := c.AwaitTerminating(agent).Object
	require.Equal(t, new(int64(60)), stopping.DeletionGracePeriodSeconds)
	c.RequireOrder(released, stopping, e2e.AwaitDeleted(c, agent).Object, committed)
}

func TestDaemonPodsStopAfterTheVolumesThatNeedThem(t *testing.T) {
	c := e2e.New(t, stopsDaemonPods)
	node := c.Node()
	claim, daemonsClaim := c.Claim(corev1.ReadWriteOnce), c.Claim(corev1.ReadWriteOnce)
	slow := e2e.StopsAfter(time.Second)
	application, cache := c.Pod(node, e2e.Uses(claim)), c.Pods(c.DaemonSet(e2e.Uses(daemonsClaim)))[0]
	logs, plugin := c.Pods(c.DaemonSet(slow))[0], c.Pods(c.DaemonSet(clusterCritical))[0]
	staying := []*corev1.Pod{
		c.Pods(c.DaemonSet(e2e.PodAnnotation(enableDaemonEviction, "false")))[0],
		c.Pods(c.DaemonSet(e2e.PodLabel(v1alpha1.LabelDrain, v1alpha1.DrainSkip)))[0],
		c.Pod(node, e2e.Mirror),
	}
	attachment, daemonsAttachment := c.Attach(claim, node), c.Attach(daemonsClaim, node)

	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseVolume, attachment.Name)
	detached := c.Detach(attachment)
	require.True(t, v1alpha1.Sealed(c.AwaitBlocked(node, v1alpha1.CauseVolume, daemonsAttachment.Name)))

	c.RequireOrder(e2e.AwaitDeleted(c, application).Object, detached, c.AwaitTerminating(cache).Object,
		c.Detach(daemonsAttachment), c.AwaitTerminating(logs).Object,
		e2e.AwaitDeleted(c, logs).Object, c.AwaitTerminating(plugin).Object)
	replies := evictionReplies(t, c, node)
	for _, pod := range staying {
		require.NotContains(t, replies, pod.Name)
	}
}

func TestACancelBringsDaemonPodsBack(t *testing.T) {
	c := e2e.New(t, stopsDaemonPods)
	node := c.Node()
	quick, slow := c.DaemonSet(), c.Pods(c.DaemonSet(lingers))[0]
	first := c.Pods(quick)[0]
	c.Delete(node)
	c.AwaitTerminating(slow)
	e2e.AwaitDeleted(c, first)

	c.MustKubectl("label", "node", node, v1alpha1.LabelPhase+"-")

	c.AwaitInService(node)
	require.Equal(t, node, awaitSuccessor(c, quick, first).Spec.NodeName)
}

func TestAProvidersRefusalsDoNotStopDaemonPodsAgain(t *testing.T) {
	c := e2e.New(t, stopsDaemonPods, e2e.Terminating)
	node := c.Node()
	daemons := c.DaemonSet()
	first := c.Pods(daemons)[0]
	c.Machine(node).OnTerminate(e2e.Refuses("the group is at its minimum size"))

	c.Delete(node)
	second := awaitSuccessor(c, daemons, first)
	c.Machine(node).OnTerminate(e2e.Obeys())

	require.Equal(t, map[string][]int{first.Name: {http.StatusCreated}}, evictionReplies(t, c, node))
	c.AwaitEvent(node, "Caution", second.Name, "not stopped again")
}

func TestScaleDownTakesANodeWithOnlyDaemonPodsForEmptyAndStopsThem(t *testing.T) {
	c := e2e.New(t, stopsDaemonPods)
	node := c.Node()
	pod := c.Pods(c.DaemonSet())[0]
	busyNode(c)

	c.EditPolicy(removesIdle(func(u *v1alpha1.UnderutilizedSpec) { u.TerminateAfter, u.TerminateEmptyAfter = "1h", "1s" }))

	require.Equal(t, map[string][]int{pod.Name: {http.StatusCreated}}, evictionReplies(t, c, node))
}

func TestADaemonPodsBudgetIsHonoured(t *testing.T) {
	c := e2e.New(t, stopsDaemonPods)
	node := c.Node()
	daemons := c.DaemonSet()
	pod, budget := c.Pods(daemons)[0], c.Budget(daemons, e2e.MinAvailable(1))

	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget, pod.Name, budget.Name)
	c.RequireUndisturbed(pod)

	e2e.Edit(c, budget, e2e.MinAvailable(0))
	require.Equal(t, []int{http.StatusTooManyRequests, http.StatusCreated}, slices.Compact(evictionReplies(t, c, node)[pod.Name]))
}

func TestADaemonPodKeepsItsGraceWhenABlockedPodHasUsedUpTheDeadline(t *testing.T) {
	c := e2e.New(t, stopsDaemonPods, drainDeadline("10s"))
	node := c.Node()
	daemon := c.Pods(c.DaemonSet(e2e.Grace(8 * time.Second)))[0]
	c.BlockedPod(node, e2e.Grace(time.Second))

	c.Delete(node)

	// A second or so can pass between the seal and the eviction.
	require.Greater(t, *c.AwaitTerminating(daemon).Object.DeletionGracePeriodSeconds, int64(3))
	c.AwaitGone(node)
}
