package stories_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

// evictionReplies returns the status codes of Sundown's evictions, by pod, once the audit log reaches the
// deletion of the nodes. It asserts that each named its pod by UID and left its grace alone, and that no pod was deleted.
func evictionReplies(t *testing.T, c *e2e.Cluster, nodes ...string) map[string][]int {
	t.Helper()
	c.AwaitGone(nodes...)
	c.Poll("the audit log has caught up", func() error {
		left := slices.Clone(nodes)
		for _, r := range c.Requests() {
			if r.Resource == "nodes" && r.Verb == "delete" && !r.DryRun {
				left = slices.DeleteFunc(left, func(node string) bool { return node == r.Name })
			}
		}
		if len(left) > 0 {
			return fmt.Errorf("it has no delete of %v", left)
		}
		return nil
	})
	replies := map[string][]int{}
	for _, r := range c.Requests() {
		require.False(t, r.Resource == "pods" && (r.Verb == "delete" || r.Verb == "deletecollection"), "pod %s was deleted, not evicted", r.Name)
		if r.Subresource != "eviction" {
			continue
		}
		var eviction policyv1.Eviction
		require.NoError(t, json.Unmarshal(r.Body, &eviction))
		require.NotEmpty(t, eviction.DeleteOptions.Preconditions.UID, "eviction of %s", r.Name)
		require.Nil(t, eviction.DeleteOptions.GracePeriodSeconds, "eviction of %s", r.Name)
		replies[r.Name] = append(replies[r.Name], r.Code)
	}
	return replies
}

func requireNeverBlockedInDrain(t *testing.T, c *e2e.Cluster, node string) {
	t.Helper()
	for _, e := range e2e.History(c, e2e.NodeNamed(node)) {
		if v1alpha1.PhaseOf(e.Object) != "terminable" {
			require.Empty(t, v1alpha1.BlockedBy(e.Object), e.Object.Annotations[v1alpha1.AnnotationDetail])
		}
	}
}

func TestAnEvictionThatAWebhookRefusesIsReportedAndRetried(t *testing.T) {
	t.Parallel()
	for _, code := range []int32{http.StatusTooManyRequests, http.StatusForbidden, http.StatusConflict} {
		t.Run(fmt.Sprint(code), func(t *testing.T) {
			c := e2e.New(t)
			node := c.Node()
			guarded, free := c.Pod(node), c.Pod(node)
			webhook := c.EvictionWebhook(guarded)
			webhook.Refuse(code, "the primary is being moved")

			c.Delete(node)
			e2e.AwaitDeleted(c, free)
			c.AwaitBlocked(node, v1alpha1.CauseEviction, c.Name+"/"+guarded.Name, webhook.Name, "the primary is being moved")
			c.RequireUndisturbed(guarded)

			webhook.Allow()
			replies := evictionReplies(t, c, node)[guarded.Name]
			require.Equal(t, []int{int(code), http.StatusCreated}, slices.Compact(replies))
		})
	}
}

func TestAWebhookThatHangsStallsNoOtherPod(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	guarded, other := c.Pod(node), c.BlockedPod(node)
	webhook := c.EvictionWebhook(guarded)
	webhook.Hang()
	c.Delete(node)
	c.AwaitCalls(webhook, 1)
	c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget, other.Name)

	c.Unblock(other)
	e2e.AwaitDeleted(c, other)
	c.AwaitBlocked(node, v1alpha1.CauseEviction, guarded.Name, "has not answered", "webhook")
	c.RequireUndisturbed(guarded)

	webhook.Allow()
	require.Equal(t, []int{http.StatusCreated}, evictionReplies(t, c, node)[guarded.Name], "the first call hung throughout")
}

func TestAnEvictionThatATerminatingNamespaceRefusesIsABlocker(t *testing.T) {
	c := e2e.New(t)
	node := c.Node(e2e.NodeAnnotation(switchoverHold, ""))
	pod := c.Pod(node, lingers)
	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseHold)

	// The namespace controller waits a few seconds before it deletes pods. Until then evictions are forbidden.
	require.NoError(t, c.Client.Delete(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: c.Name}}))
	dropNodeAnnotation(c, node, switchoverHold)
	c.AwaitBlocked(node, v1alpha1.CauseEviction, pod.Name, "namespace "+c.Name+" is terminating")
	c.AwaitTerminating(pod)
	e2e.Edit(c, pod, e2e.StopsAfter(0))

	c.RequireOrder(e2e.AwaitDeleted(c, pod).Object, c.AwaitPhase(node, "drained"))
	require.Equal(t, []int{http.StatusForbidden}, slices.Compact(evictionReplies(t, c, node)[pod.Name]))
}

func TestOrdinaryWaitingIsNoBlocker(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	slow := c.Pod(node, e2e.StopsAfter(2*time.Second))
	covered := e2e.AwaitState(c, c.Pod(node), "is ready", e2e.IsReady)
	c.Budget(covered, e2e.MinAvailable(0))

	c.Delete(node)

	require.Equal(t, map[string][]int{slow.Name: {http.StatusCreated}, covered.Name: {http.StatusCreated}}, evictionReplies(t, c, node))
	requireNeverBlockedInDrain(t, c, node)
}
