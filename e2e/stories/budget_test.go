package stories_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

func TestAPodUnderTwoBudgetsHasBothNamed(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	contested, free := c.Pod(node), c.Pod(node)
	first := c.Budget(contested, e2e.MinAvailable(0))
	second := e2e.Create(c, &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: c.Name, Name: "second"}, Spec: first.Spec})

	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget, "2 PodDisruptionBudgets ("+c.Name+"/"+first.Name, c.Name+"/second")
	e2e.AwaitDeleted(c, free)
	c.RequireUndisturbed(contested)

	require.NoError(t, c.Client.Delete(t.Context(), second))
	require.Equal(t, []int{http.StatusInternalServerError, http.StatusCreated}, evictionReplies(t, c, node)[contested.Name])
}

func TestAnUnreadyPodThatItsBudgetKeepsPointsToThePolicy(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	web := c.Deployment(1)
	unready := e2e.Edit(c, c.Pods(web)[0], e2e.Unready)
	e2e.Edit(c, e2e.NodeNamed(node), e2e.Cordoned) // so that the second replica stays Pending
	c.MustKubectl("scale", "deployment", web.Name, "-n", c.Name, "--replicas=2")
	e2e.AwaitState(c, web, "has two replicas", func(d *appsv1.Deployment) bool { return d.Status.Replicas == 2 && d.Status.ReadyReplicas == 0 })
	budget := c.Budget(web, e2e.MaxUnavailable(1))

	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget, unready.Name, "unhealthyPodEvictionPolicy")
	c.RequireUndisturbed(unready)

	e2e.Edit(c, budget, func(b *policyv1.PodDisruptionBudget) { b.Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow) })
	c.AwaitGone(node)
}

func TestABudgetThatCanNeverAllowAnEvictionIsCalledThat(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	frozen, single := c.Deployment(2), c.Deployment(1)
	c.Budget(frozen, e2e.MaxUnavailable(0))
	c.Budget(single, e2e.MinAvailable(1))

	c.Delete(node)

	c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget,
		frozen.Name+" can never allow an eviction (maxUnavailable: 0)",
		single.Name+" can never allow an eviction (minAvailable: 1, with 1 pod); add a replica")
}

func TestAReplacementThatKeepsChoosingTheSealedNodeIsPointedOut(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	c.Budget(c.Deployment(2, toleratesEveryTaint), e2e.MinAvailable(1))

	c.Delete(node)

	blocked := c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget, "is Pending", "keeps choosing the sealed node")
	require.True(t, v1alpha1.Sealed(blocked))
}

func TestRetriesAcrossNodesAreOnlyAsManyAsTheBudgetAllows(t *testing.T) {
	c := e2e.New(t)
	urgent := e2e.NodeAnnotation("sundown.dev/urgent", "true") // so that both drain at once
	nodes := []string{c.Node(urgent), c.Node(urgent)}
	pods := []*corev1.Pod{c.Pod(nodes[0])}
	for i := 1; i < 8; i++ {
		pods = append(pods, c.Pod(nodes[i%2], e2e.PodLabel("app", pods[0].Name)))
	}
	budget := c.Budget(pods[0], e2e.MinAvailable(8))
	for _, node := range nodes {
		c.Delete(node)
	}
	for i, pod := range pods {
		c.AwaitBlocked(nodes[i%2], v1alpha1.CauseDisruptionBudget, "pod "+c.Name+"/"+pod.Name+":")
	}

	for _, keep := range []int32{7, 4, 2} {
		e2e.Edit(c, budget, e2e.MinAvailable(keep))
		e2e.AwaitState(c, budget, "is spent", func(b *policyv1.PodDisruptionBudget) bool { return b.Status.ExpectedPods == keep })
	}
	e2e.Edit(c, budget, e2e.MinAvailable(0))

	replies := evictionReplies(t, c, nodes...)
	for _, pod := range pods {
		require.Equal(t, []int{http.StatusTooManyRequests, http.StatusCreated}, replies[pod.Name], "%s, of %v", pod.Name, replies)
	}
}

func TestABudgetThatCannotCountItsPodsIsQuoted(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	job := c.Job()
	e2e.Create(c, &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Name, Name: job.Name},
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": job.Name}}, MaxUnavailable: new(intstr.FromInt32(1)),
		},
	})

	c.Delete(node)

	c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget, "cannot tell how many pods to expect", "scale subresource")
}
