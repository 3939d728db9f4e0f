package stories_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

func TestTheHighestPriorityWinsThenTheFirstName(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	c.AwaitPolicy(node, c.Name)

	later := c.Policy(c.Name+"-z", e2e.Priority(1))
	c.AwaitPolicy(node, later.Name)

	earlier := c.Policy(c.Name+"-a", e2e.Priority(1))
	c.AwaitPolicy(node, earlier.Name)

	c.EditPolicy(e2e.Priority(2))
	c.AwaitPolicy(node, c.Name)
}

func TestControlPlaneNodesAreManagedOnlyWhenNamed(t *testing.T) {
	const role = "node-role.kubernetes.io/control-plane"
	c := e2e.New(t)
	node := c.Node()

	e2e.Edit(c, e2e.NodeNamed(node), e2e.NodeLabel(role, ""))
	c.AwaitPolicy(node, "")

	c.EditPolicy(func(spec *v1alpha1.TerminationPolicySpec) {
		spec.NodeSelector.MatchExpressions = []v1alpha1.Requirement{{Key: role, Operator: metav1.LabelSelectorOpExists}}
	})
	c.AwaitPolicy(node, c.Name)
}

func TestDeletingThePolicyReleasesItsNodes(t *testing.T) {
	c := e2e.New(t)
	idle, draining := c.Node(), c.Node()
	pod := c.BlockedPod(draining)
	c.Delete(draining)
	c.AwaitPhase(draining, "draining")

	c.MustKubectl("delete", "terminationpolicy", c.Name)

	c.AwaitPolicy(idle, "")
	c.AwaitPolicy(draining, "")
	require.False(t, c.AwaitInService(draining).Spec.Unschedulable)
	c.RequireUndisturbed(pod)
}
