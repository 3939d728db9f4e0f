package stories_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/sundown-dev/sundown/e2e"
)

func TestAPlanNamesThePodThatABudgetWaitsFor(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	web := c.Deployment(1)
	budget := c.Budget(web, e2e.MaxUnavailable(1))
	e2e.Edit(c, e2e.NodeNamed(node), e2e.Cordoned)
	c.MustKubectl("scale", "deployment", web.Name, "-n", c.Name, "--replicas=2")
	pending := awaitPending(c, web)
	e2e.AwaitState(c, budget, "expects both pods", func(b *policyv1.PodDisruptionBudget) bool { return b.Status.ExpectedPods == 2 })

	require.Regexp(t, `Would block \(DisruptionBudget\).*`+pending.Name+`.*is Pending.*were unschedulable`, plugin(t, c, 0, "plan", node).Stdout)
}

func TestAPlanDoesNotExpectABudgetToBlockASurge(t *testing.T) {
	c := e2e.New(t, surging)
	node := c.Node()
	c.Budget(c.Deployment(1), e2e.MaxUnavailable(0))

	plan := plugin(t, c, 0, "plan", node).Stdout

	require.Contains(t, plan, "Surge")
	require.NotContains(t, plan, "Would block")
}
