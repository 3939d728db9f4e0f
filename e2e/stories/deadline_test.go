package stories_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

func drainDeadline(after v1alpha1.Duration) e2e.PolicyOption {
	return func(spec *v1alpha1.TerminationPolicySpec) { spec.Drain.Deadline = after }
}

// awaitGracefulDelete returns the grace of Sundown's last delete of the pod, and asserts that none was forced.
func awaitGracefulDelete(t *testing.T, c *e2e.Cluster, pod *corev1.Pod) int64 {
	t.Helper()
	var grace int64
	c.Poll("the audit log shows the delete", func() error {
		for _, r := range c.Requests() {
			if r.Verb != "delete" || r.Resource != "pods" || r.Name != pod.Name {
				continue
			}
			var options metav1.DeleteOptions
			require.NoError(t, json.Unmarshal(r.Body, &options))
			require.NotNil(t, options.GracePeriodSeconds)
			grace = *options.GracePeriodSeconds
			require.Positive(t, grace, "a forced deletion of %s", pod.Name)
		}
		if grace == 0 {
			return fmt.Errorf("no delete of %s", pod.Name)
		}
		return nil
	})
	return grace
}

// wasEvicted waits until the pod is terminating, and tells an eviction from a delete by the condition that only it sets.
func wasEvicted(c *e2e.Cluster, pod *corev1.Pod) bool {
	return slices.ContainsFunc(c.AwaitTerminating(pod).Object.Status.Conditions, func(condition corev1.PodCondition) bool {
		return condition.Type == corev1.DisruptionTarget && condition.Status == corev1.ConditionTrue
	})
}

func TestAPolicysDeadlineOverridesBudgetsAndDoNotDisrupt(t *testing.T) {
	c := e2e.New(t, drainDeadline("5s"))
	node := c.Node()
	blocked := c.BlockedPod(node, e2e.Grace(2*time.Second))
	protected := c.Pod(node, e2e.Grace(2*time.Second), e2e.PodAnnotation(v1alpha1.AnnotationDoNotDisrupt, "true"))

	asked := time.Now()
	c.Delete(node)
	c.AwaitGone(node)

	for _, pod := range []*corev1.Pod{blocked, protected} {
		require.GreaterOrEqual(t, c.AwaitTerminating(pod).At.Sub(asked), 3*time.Second, "the deadline less the pod's grace")
	}
	require.LessOrEqual(t, awaitGracefulDelete(t, c, blocked), int64(2))
	require.True(t, wasEvicted(c, protected))
	c.AwaitEvent(node, "DeadlineEnforced")
}

func TestADeadlineGivenAsATimeOverridesThePolicys(t *testing.T) {
	c := e2e.New(t, drainDeadline("1h"))
	node := c.Node()
	pod := c.BlockedPod(node, e2e.Grace(time.Second))
	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget)

	due := time.Now().Add(4 * time.Second).Truncate(time.Second)
	c.MustKubectl("annotate", "node", node, v1alpha1.AnnotationDeadline+"="+due.Format(time.RFC3339))

	require.False(t, c.AwaitTerminating(pod).At.Before(due.Add(-time.Second)))
	c.AwaitGone(node)
}

func TestADeadlineLongPastForcesNoDeletionAndOverridesNoHold(t *testing.T) {
	c := e2e.New(t)
	node := c.Node(e2e.NodeAnnotation(v1alpha1.AnnotationDeadline, "2020-01-02T15:04:05Z"),
		e2e.NodeAnnotation(backupHold, ""), e2e.NodeAnnotation(logsHold, ""))
	pods := []*corev1.Pod{c.BlockedPod(node, e2e.Grace(time.Hour), e2e.StopsAfter(time.Hour)), c.BlockedPod(node, e2e.Grace(0))}

	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseHold, backupHold)
	released := e2e.Edit(c, e2e.NodeNamed(node), func(n *corev1.Node) { delete(n.Annotations, backupHold) })
	for _, pod := range pods {
		c.RequireOrder(released, c.AwaitTerminating(pod).Object)
		require.EqualValues(t, 1, awaitGracefulDelete(t, c, pod))
	}

	c.AwaitPhase(node, "drained")
	c.AwaitBlocked(node, v1alpha1.CauseHold, logsHold)
	released = e2e.Edit(c, e2e.NodeNamed(node), func(n *corev1.Node) { delete(n.Annotations, logsHold) })
	c.RequireOrder(released, c.AwaitPhase(node, "terminated"))
}

func TestADeadlineShortensAGraceThatHasBegun(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	pod := c.Pod(node, e2e.Grace(time.Hour), e2e.StopsAfter(time.Hour))
	c.Delete(node)
	require.Equal(t, new(int64(3600)), c.AwaitTerminating(pod).Object.DeletionGracePeriodSeconds)

	set := time.Now()
	c.MustKubectl("annotate", "node", node, v1alpha1.AnnotationDeadline+"=3s")

	require.GreaterOrEqual(t, e2e.AwaitDeleted(c, pod).At.Sub(set), 3*time.Second)
	require.Less(t, awaitGracefulDelete(t, c, pod), int64(3600))
	c.AwaitGone(node)
}

func TestADeadlineSetLateCountsFromThen(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	pod, slow := c.BlockedPod(node, e2e.Grace(time.Second)), c.Pod(node, e2e.StopsAfter(3*time.Second))
	c.Delete(node)
	// After this, a deadline that counted from the drain's start would be over.
	e2e.AwaitDeleted(c, slow)

	set := time.Now()
	c.MustKubectl("annotate", "node", node, v1alpha1.AnnotationDeadline+"=3s")

	require.GreaterOrEqual(t, c.AwaitTerminating(pod).At.Sub(set), 2*time.Second, "the deadline less the pod's grace")
	c.AwaitGone(node)
}

func TestAnUnreadableDeadlineIsIgnoredAndReported(t *testing.T) {
	c := e2e.New(t)
	node := c.Node(e2e.NodeAnnotation(v1alpha1.AnnotationDeadline, "soon"))
	pod, slow := c.BlockedPod(node), c.Pod(node, e2e.StopsAfter(time.Second))

	require.Contains(t, c.Delete(node).Stderr, v1alpha1.AnnotationDeadline+" is ignored")

	c.AwaitEvent(node, "UnreadableValue", v1alpha1.AnnotationDeadline, `"soon"`)
	c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget)
	e2e.AwaitDeleted(c, slow)
	c.RequireUndisturbed(pod)
}

func TestACancelClearsTheDeadline(t *testing.T) {
	c := e2e.New(t)
	node := c.Node(e2e.NodeAnnotation(v1alpha1.AnnotationDeadline, "1h"))
	pod := c.BlockedPod(node)
	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget)

	c.MustKubectl("label", "node", node, v1alpha1.LabelPhase+"-")

	require.NotContains(t, c.AwaitInService(node).Annotations, v1alpha1.AnnotationDeadline)
	c.RequireUndisturbed(pod)
}

func TestABudgetIsHonouredThoughItsPodsGraceIsAsLongAsTheDeadline(t *testing.T) {
	c := e2e.New(t, drainDeadline("30m"))
	node := c.Node()
	web := c.Deployment(3, e2e.Grace(30*time.Minute), e2e.StartsAfter(time.Second), e2e.StopsAfter(time.Second))
	c.Budget(web, e2e.MaxUnavailable(1))
	spare := c.Node()

	c.Delete(node)
	c.AwaitGone(node)
	c.AwaitReplicas(web)

	requireMovedOneAtATime(t, c, web, spare)
}

func TestAPodWhoseGraceOutlastsTheDeadlineIsEvictedWithTheTimeLeft(t *testing.T) {
	c := e2e.New(t, drainDeadline("2m"))
	node := c.Node()
	pod := c.Pod(node, e2e.Grace(5*time.Minute), e2e.StopsAfter(time.Second))

	c.Delete(node)

	require.True(t, wasEvicted(c, pod))
	require.InDelta(t, 90, *c.AwaitTerminating(pod).Object.DeletionGracePeriodSeconds, 30)
	c.AwaitEvent(node, "Caution", pod.Name, "the deadline")
	c.AwaitGone(node)
}

func TestEveryPodHasHalfTheTimeAndAnEvictionBeforeADelete(t *testing.T) {
	c := e2e.New(t, drainDeadline("10s"))
	node := c.Node()
	blocked, hanging := c.BlockedPod(node, lingers), c.Pod(node, lingers)
	protected, later := c.Pod(node, lingers, e2e.PodAnnotation(v1alpha1.AnnotationDoNotDisrupt, "true")), c.Pod(node, lingers, clusterCritical)
	c.EvictionWebhook(hanging).Hang()

	asked := time.Now()
	c.Delete(node)

	for pod, evicted := range map[*corev1.Pod]bool{blocked: false, hanging: false, protected: true, later: true} {
		require.Equal(t, evicted, wasEvicted(c, pod), pod.Name)
		stopping := c.AwaitTerminating(pod)
		require.GreaterOrEqual(t, stopping.At.Sub(asked), 5*time.Second, pod.Name)
		require.LessOrEqual(t, *stopping.Object.DeletionGracePeriodSeconds, int64(5), pod.Name)
	}
	c.AwaitGone(node)
}
