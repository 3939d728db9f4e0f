package stories_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

// evictionQueue is pods whose evictions wait for each other: they share a budget, and each hangs in a webhook.
type evictionQueue struct {
	pods     []*corev1.Pod
	webhooks []*e2e.ForeignWebhook
}

func newEvictionQueue(c *e2e.Cluster, node string, opts ...e2e.PodOption) (q evictionQueue) {
	for range 8 {
		pod := e2e.AwaitState(c, c.Pod(node, opts...), "is ready", e2e.IsReady)
		if len(q.pods) == 0 {
			opts = append(opts, e2e.PodLabel("app", pod.Name))
		}
		q.pods, q.webhooks = append(q.pods, pod), append(q.webhooks, c.EvictionWebhook(pod))
		q.webhooks[len(q.webhooks)-1].Hang()
	}
	c.Budget(q.pods[0], e2e.MinAvailable(0))
	return q
}

// unsent returns the pods whose eviction has not reached the API server.
func (q evictionQueue) unsent() (pods []*corev1.Pod) {
	for i, webhook := range q.webhooks {
		if webhook.Calls() == 0 {
			pods = append(pods, q.pods[i])
		}
	}
	return pods
}

func TestAQueuedEvictionIsDroppedWhenItsPodBecomesProtected(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	queue := newEvictionQueue(c, node)
	last := e2e.AwaitState(c, c.Pod(node, e2e.PodLabel("app", queue.pods[0].Name), e2e.PodAnnotation(v1alpha1.AnnotationDoNotDisrupt, "true")), "is ready", e2e.IsReady)
	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseDoNotDisrupt)

	var details []string
	for _, pod := range queue.pods {
		e2e.Edit(c, pod, e2e.PodAnnotation(v1alpha1.AnnotationDoNotDisrupt, "true"))
		details = append(details, pod.Name+": annotation")
	}
	c.AwaitBlocked(node, v1alpha1.CauseDoNotDisrupt, details...)
	unsent := len(queue.unsent())
	// This pod's eviction queues behind any that is left.
	e2e.Edit(c, last, e2e.PodAnnotation(v1alpha1.AnnotationDoNotDisrupt, "false"))
	e2e.AwaitDeleted(c, last)

	require.GreaterOrEqual(t, len(queue.unsent()), unsent-1, "only one may have been on its way")
}

func TestAQueuedEvictionLosesNoGraceToAWithdrawnDeadline(t *testing.T) {
	c := e2e.New(t)
	node := c.Node(e2e.NodeAnnotation(v1alpha1.AnnotationDeadline, "30m"))
	queue := newEvictionQueue(c, node, lingers)
	c.Delete(node)
	c.AwaitPhase(node, "draining")

	dropNodeAnnotation(c, node, v1alpha1.AnnotationDeadline)
	c.AwaitNode(node, "has no deadline", func(n *corev1.Node) bool {
		state, err := v1alpha1.ReadState(n)
		return err == nil && state.Phase == v1alpha1.PhaseDraining && state.Removal.Due().IsZero()
	})
	var unsent []*corev1.Pod
	for i, webhook := range queue.webhooks {
		if webhook.Calls() == 0 {
			unsent = append(unsent, queue.pods[i])
			webhook.Allow()
		}
	}

	for _, pod := range unsent {
		require.Equal(t, new(int64(3600)), c.AwaitTerminating(pod).Object.DeletionGracePeriodSeconds, pod.Name)
	}
}
