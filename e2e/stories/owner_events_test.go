package stories_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

func TestEachWorkloadGetsOneEventForANode(t *testing.T) {
	c := e2e.New(t)
	node := c.Node(e2e.NodeAnnotation(v1alpha1.AnnotationDeadline, "2h"))
	web, db, job, bare := c.Deployment(3), c.StatefulSet(1), c.Job(), c.Pod(node, e2e.Bare)
	c.Budget(web, e2e.MaxUnavailable(1)) // so that its pods go in three steps
	c.Node()

	c.Delete(node)

	due := removalOn(t, c.AwaitPhase(node, v1alpha1.PhaseDraining)).Due().UTC().Format("2006-01-02T15:04:05Z")
	c.AwaitGone(node)
	for workload, says := range map[client.Object]string{web: "3 pods", db: db.Name + "-0", job: "1 pod", bare: "nothing replaces it"} {
		event := c.AwaitEventOn(workload, "EvictedForDrain", "node "+node, "reason: Requested", "deadline "+due, says)
		require.Equal(t, corev1.EventTypeNormal, event.Type)
		require.Len(t, c.EventsOn(workload), 1, workload.GetName())
	}
	require.Contains(t, c.MustKubectl("events", "-n", c.Name, "--for", "deployment/"+web.Name), "EvictedForDrain")
}

func TestWhatHoldsANodeUpGetsAWarning(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	web, protected := c.Deployment(2), c.Pod(node, e2e.PodAnnotation(v1alpha1.AnnotationDoNotDisrupt, "true"))
	budget := c.Budget(web, e2e.MaxUnavailable(0))

	c.MustKubectl("annotate", "node", node, v1alpha1.AnnotationMaintenance+"=kernel update")

	for object, says := range map[client.Object]string{budget: "can never allow an eviction", protected: "do-not-disrupt"} {
		event := c.AwaitEventOn(object, "BlocksDrain", "node "+node, "reason: Maintenance", "no deadline", says)
		require.Equal(t, corev1.EventTypeWarning, event.Type)
	}
	require.Contains(t, c.MustKubectl("describe", "pdb", "-n", c.Name, budget.Name), "BlocksDrain")

	t.Log("a deadline is news to their owners")
	c.MustKubectl("annotate", "node", node, v1alpha1.AnnotationDeadline+"=3h")
	c.AwaitEventOn(budget, "BlocksDrain", "when every pod is stopped")
	require.Regexp(t, `kernel update \| deadline \d{4}-\S+ \| pod `, plugin(t, c, 0, "status", node).Stdout)
	require.Len(t, c.EventsOn(budget), 2, "one for the budget, not one for each pod")
	require.Empty(t, c.EventsOn(web), "none of its pods has been evicted")
}

func TestASurgeSaysThatItChangedTheTemplate(t *testing.T) {
	c := e2e.New(t, surging)
	s := startStuckSurge(c)

	c.AwaitEventOn(s.web, "SurgedForDrain", "node "+s.node, "pod template", s.old.Name)

	s.finish(t, c)
	require.Len(t, c.EventsOn(s.web), 1)
}

func TestANewLeaderRepeatsNoEventOnAWorkload(t *testing.T) {
	c := e2e.Exclusive(t)
	node := c.Node()
	web := c.Deployment(2)
	budget := c.Budget(web, e2e.MaxUnavailable(1))
	c.Delete(node)
	c.AwaitEventOn(web, "EvictedForDrain")
	c.AwaitEventOn(budget, "BlocksDrain")

	c.RestartController()
	e2e.Edit(c.Cluster, budget, e2e.MaxUnavailable(2))
	c.AwaitGone(node)

	t.Log("Events are sent in order, so a later one shows that the new leader has sent all of its own")
	other := c.Node()
	last := c.Pod(other, e2e.Bare)
	c.Delete(other)
	c.AwaitEventOn(last, "EvictedForDrain")
	var aboutNode int
	for _, event := range append(c.EventsOn(web), c.EventsOn(budget)...) {
		if event.Related.Name == node {
			aboutNode++
		}
	}
	require.Equal(t, 2, aboutNode)
}
