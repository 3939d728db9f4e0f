package stories_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
	"github.com/sundown-dev/sundown/hack/localcluster/kubelet"
)

// followReplacement checks the detail of a node while the pod that it waits for is scheduled, and then starts.
func followReplacement(c *e2e.Cluster, node string, cause v1alpha1.Cause, pending *corev1.Pod) {
	name := c.Name + "/" + pending.Name
	c.AwaitBlocked(node, cause, name+" is Pending", "node(s) were unschedulable")
	e2e.Edit(c, pending, e2e.Unready)
	c.AwaitBlocked(node, cause, name+" is on node "+c.Node()+" but not Ready")
	e2e.Edit(c, pending, func(pod *corev1.Pod) { delete(pod.Annotations, kubelet.Unready) })
	c.AwaitGone(node)
}

func TestABudgetsWaitNamesTheReplacementAndQuotesTheScheduler(t *testing.T) {
	t.Parallel()
	for name, create := range map[string]func(*e2e.Cluster) client.Object{
		"Deployment":  func(c *e2e.Cluster) client.Object { return c.Deployment(2) },
		"StatefulSet": func(c *e2e.Cluster) client.Object { return c.StatefulSet(2) },
	} {
		t.Run(name, func(t *testing.T) {
			c := e2e.New(t)
			node := c.Node()
			workload := create(c)
			c.Budget(workload, e2e.MaxUnavailable(1))

			c.Delete(node)

			followReplacement(c, node, v1alpha1.CauseDisruptionBudget, awaitPending(c, workload))
		})
	}
}

func TestASurgeNamesItsNewPodAndQuotesTheScheduler(t *testing.T) {
	c := e2e.New(t, surging)
	s := startStuckSurge(c)

	followReplacement(c, s.node, v1alpha1.CauseSurge, s.pending)
}

func TestABudgetsWaitQuotesTheRefusalOfTheReplacement(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	web := c.Deployment(2)
	c.Budget(web, e2e.MinAvailable(1))
	c.Node()
	quotaOf(c, corev1.ResourcePods, "1")

	c.Delete(node)

	blocked := c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget, "cannot create a replacement", "exceeded quota: tight")
	require.NotContains(t, blocked.Annotations[v1alpha1.AnnotationDetail], "add a replica")
}

func TestABudgetsWaitSaysThatAStatefulSetHasNotCreatedTheReplacement(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	db := c.StatefulSet(3)
	c.Budget(db, e2e.MaxUnavailable(1))
	c.Node()
	quotaOf(c, corev1.ResourcePods, "2")

	c.Delete(node)

	c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget, db.Name+" has not created a replacement pod", "quota")
}
