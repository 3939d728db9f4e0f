package stories_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

const switchoverHold = "pre-drain.sundown.dev/switchover"

func toleratesEveryTaint(pod *corev1.Pod) {
	pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
}

// sundownReplica makes a pod one of Sundown's own, which are known by their namespace and account.
func sundownReplica(pod *corev1.Pod) {
	e2e.Bare(pod)
	pod.Name, pod.Namespace = pod.Namespace+"-"+pod.Name, v1alpha1.DefaultNamespace
	pod.Spec.ServiceAccountName = v1alpha1.ServiceAccount
	// The namespace enforces the restricted Pod Security level.
	pod.Spec.SecurityContext = &corev1.PodSecurityContext{
		RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	pod.Spec.Containers[0].SecurityContext = &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
}

func dropNodeAnnotation(c *e2e.Cluster, node, key string) *corev1.Node {
	return e2e.Edit(c, e2e.NodeNamed(node), func(n *corev1.Node) { delete(n.Annotations, key) })
}

func TestPodsLeaveInGroupsAndSundownLast(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	c.Node() // for Sundown's successor
	slow := e2e.StopsAfter(time.Second)
	own := c.Pod(node, sundownReplica)
	critical := c.Pod(node, slow, func(pod *corev1.Pod) { pod.Spec.PriorityClassName = "system-cluster-critical" })
	tolerant := c.Pod(node, slow, toleratesEveryTaint)
	ordinary := c.Pod(node, slow)

	c.Delete(node)

	c.RequireOrder(e2e.AwaitDeleted(c, ordinary).Object, c.AwaitSealed(node),
		c.AwaitTerminating(tolerant).Object, e2e.AwaitDeleted(c, tolerant).Object,
		c.AwaitTerminating(critical).Object, e2e.AwaitDeleted(c, critical).Object,
		c.AwaitTerminating(own).Object, e2e.AwaitDeleted(c, own).Object, c.AwaitPhase(node, "drained"))
	c.AwaitGone(node)
}

func TestALogAgentOutlivesASlowApplication(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	agent := c.Pods(c.DaemonSet())[0]
	application, quicker := c.Pod(node, lingers), c.Pod(node, e2e.StopsAfter(time.Second))

	c.Delete(node)
	c.AwaitTerminating(application)
	e2e.AwaitDeleted(c, quicker)
	c.RequireUndisturbed(agent)

	e2e.Edit(c, application, e2e.StopsAfter(0))
	require.NotContains(t, evictionReplies(t, c, node), agent.Name)
}

func TestTheCordonComesWithTheDrainAndNotWhileTheNodeWaits(t *testing.T) {
	c := e2e.New(t)
	node := c.Node(e2e.NodeAnnotation(switchoverHold, "db-operator"))
	primary := c.Pod(node)
	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseHold, switchoverHold)

	released := dropNodeAnnotation(c, node, switchoverHold)

	cordoned := c.AwaitNode(node, "is cordoned", func(n *corev1.Node) bool { return n.Spec.Unschedulable })
	require.Equal(t, v1alpha1.PhaseDraining, v1alpha1.PhaseOf(cordoned))
	require.False(t, released.Spec.Unschedulable)
	c.RequireOrder(released, cordoned, c.AwaitTerminating(primary).Object)
	c.AwaitGone(node)
}

func TestAPodThatToleratesEveryTaintIsEvictedOnce(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	web := c.Deployment(1, toleratesEveryTaint, e2e.Grace(time.Minute), e2e.StopsAfter(2*time.Second))
	pod := c.Pods(web)[0]

	c.Delete(node)

	require.Equal(t, new(int64(60)), c.AwaitTerminating(pod).Object.DeletionGracePeriodSeconds)
	require.Equal(t, map[string][]int{pod.Name: {http.StatusCreated}}, evictionReplies(t, c, node))
}

func TestAPodThatArrivesAfterTheCordonGoesLastBehindTheSeal(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	resident := c.Pod(node, lingers)
	c.Delete(node)
	c.AwaitTerminating(resident)

	late := c.Pod(node)
	e2e.Edit(c, resident, e2e.StopsAfter(0))

	c.RequireOrder(e2e.AwaitDeleted(c, resident).Object, c.AwaitSealed(node),
		c.AwaitTerminating(late).Object, e2e.AwaitDeleted(c, late).Object, c.AwaitPhase(node, "drained"))
	c.AwaitGone(node)
}

func TestAPodPlacedOnAnEmptyNodeNeverDiesWithIt(t *testing.T) {
	// The hold keeps the node from going before the pods are placed, however slow this test is.
	const hold = "pre-terminate.sundown.dev/snapshot"
	c := e2e.New(t)
	node := c.Node(e2e.NodeAnnotation(hold, ""))
	last := c.Pod(node, lingers)
	c.Delete(node)
	c.AwaitTerminating(last)
	e2e.Edit(c, last, e2e.StopsAfter(0))
	e2e.AwaitDeleted(c, last)

	var placed []*corev1.Pod
	place := func() error {
		pod := c.NewPod(node)
		err := c.Client.Create(t.Context(), pod)
		if err == nil {
			placed = append(placed, pod)
		} else {
			require.ErrorContains(t, err, "ValidatingAdmissionPolicy")
		}
		return err
	}
	t.Log("racing the seal:", place())
	c.AwaitBlocked(node, v1alpha1.CauseHold, hold)
	c.Poll("the held node admits a pod", place)
	dropNodeAnnotation(c, node, hold)

	terminated, replies := c.AwaitPhase(node, "terminated"), evictionReplies(t, c, node)
	for _, pod := range placed {
		require.Equal(t, []int{http.StatusCreated}, replies[pod.Name])
		c.RequireOrder(e2e.AwaitDeleted(c, pod).Object, terminated)
	}
}

func TestSundownDoesNotDrainTheOnlyNodeThatCanRunIt(t *testing.T) {
	c := e2e.Exclusive(t)
	for _, system := range e2e.SystemNodes {
		require.NoError(t, c.Client.Delete(t.Context(), e2e.NodeNamed(system)))
	}
	node := c.Node()
	own, other := c.Pod(node, sundownReplica), c.Pod(node)

	c.Delete(node)
	blocked := c.AwaitBlocked(node, v1alpha1.CauseNoSuccessor, own.Name, "add a node")
	require.Equal(t, v1alpha1.PhaseTerminable, v1alpha1.PhaseOf(blocked))
	require.False(t, blocked.Spec.Unschedulable)
	c.RequireUndisturbed(own)
	c.RequireUndisturbed(other)

	c.Node()
	c.AwaitGone(node)
}

func clusterCritical(pod *corev1.Pod) { pod.Spec.PriorityClassName = "system-cluster-critical" }

// One test for all, since each has to wait the same half minute.
func TestALaterGroupStopsWaitingForPodsThatAreNotStopping(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	c.Node() // for Sundown's successor
	storage, guarded := c.BlockedPod(node), c.Pod(node)
	protected := c.Pod(node, e2e.PodLabel(v1alpha1.LabelDrain, v1alpha1.DrainWaitCompleted))
	application, dns, own := c.Pod(node, toleratesEveryTaint), c.Pod(node, clusterCritical), c.Pod(node, sundownReplica)
	webhook := c.EvictionWebhook(guarded)
	webhook.Refuse(http.StatusForbidden, "a volume is still in use")

	asked := time.Now()
	c.Delete(node)

	require.GreaterOrEqual(t, c.AwaitTerminating(application).At.Sub(asked), 30*time.Second)
	c.RequireOrder(e2e.AwaitDeleted(c, application).Object, c.AwaitTerminating(dns).Object, e2e.AwaitDeleted(c, dns).Object)
	c.Unblock(storage)
	c.Finish(protected, corev1.PodSucceeded)
	e2e.AwaitDeleted(c, storage)
	c.RequireUndisturbed(own)
	require.NoError(t, c.Client.Delete(t.Context(), guarded))
	c.AwaitGone(node)
}

func TestThereIsNoOrderOnANodeThatIsNotReady(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	c.Node() // for Sundown's successor
	blocked, stopping := c.BlockedPod(node), c.Pod(node, lingers)
	dns, own := c.Pod(node, clusterCritical), c.Pod(node, sundownReplica)
	e2e.Edit(c, e2e.NodeNamed(node), e2e.Dead)
	e2e.AwaitState(c, blocked, "is unready", func(p *corev1.Pod) bool { return !e2e.IsReady(p) })

	c.Delete(node)

	c.AwaitTerminating(dns)
	c.AwaitTerminating(stopping)
	c.RequireUndisturbed(own)
}
