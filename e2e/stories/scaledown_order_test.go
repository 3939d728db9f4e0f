package stories_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

// These stories are about which of several due nodes go, and in what order.

// makeDueTogether lets scale-down start only once all the nodes are marked.
func makeDueTogether(c *e2e.Cluster, nodes ...string) {
	c.EditPolicy(marksIdle())
	for _, node := range nodes {
		c.AwaitPhase(node, "underutilized")
	}
	c.EditPolicy(removesIdle())
}

func TestScaleDownKeepsTheFullestOfTheDueNodes(t *testing.T) {
	c := e2e.New(t)
	// With two light nodes, the scheduler would move the pod of one to the other.
	fullest, light, alike, empty := c.Node(), c.Node(), c.Node(), c.Node()
	big := deploymentOn(t, c, fullest, wantsCores("3700m"))
	small := []*appsv1.Deployment{deploymentOn(t, c, light, wantsCores("100m")), deploymentOn(t, c, alike, wantsCores("100m"))}

	makeDueTogether(c, fullest, light, alike, empty)

	awaitKept(t, c, fullest, v1alpha1.CauseMinNodes)
	c.AwaitGone(empty, light, alike)
	requireNeverLeft(t, c, fullest)
	require.Equal(t, 1, podsEver(c, big))
	for _, web := range small {
		requireRunsOn(t, c, web, fullest)
		require.Equal(t, 2, podsEver(c, web), "the pod of %s moves once", web.Name)
	}
}

func TestScaleDownTakesTheEmptiestFirstAndMovesEachPodOnce(t *testing.T) {
	c := e2e.New(t)
	// The emptiest is neither the oldest nor the first by name.
	most, least, middle := c.Node(), c.Node(), c.Node()
	workloads := []*appsv1.Deployment{
		deploymentOn(t, c, most, wantsCores("1200m")),
		deploymentOn(t, c, least, wantsCores("400m")),
		deploymentOn(t, c, middle, wantsCores("800m")),
	}
	// The scheduler would rather use any of those than this one.
	busy := busyNode(c)

	makeDueTogether(c, most, least, middle)

	c.RequireOrder(c.AwaitPhase(least, "draining"), c.AwaitPhase(middle, "draining"), c.AwaitPhase(most, "draining"))
	c.AwaitGone(least, middle, most)
	for _, web := range workloads {
		requireRunsOn(t, c, web, busy)
		require.Equal(t, 2, podsEver(c, web), "the pod of %s moves once", web.Name)
	}
	require.True(t, slices.ContainsFunc(e2e.History(c, e2e.NodeNamed(most)), func(e e2e.Event[*corev1.Node]) bool {
		return v1alpha1.PhaseOf(e.Object) == v1alpha1.PhaseUnderutilized && hasTaint(e.Object, v1alpha1.TaintTerminable) &&
			isBlockedBy(e.Object, v1alpha1.CauseConcurrency, "another automatic removal")
	}), "a chosen node is tainted while it waits, and says what for")
}

// It runs alone because a failure would stop every other story's scale-down.
func TestScaleDownGoesOnBesideAPolicyWithNoFreeSlot(t *testing.T) {
	const group = "e2e.test/group"
	c := e2e.Exclusive(t).Cluster
	paced := c.Policy(c.Name+"-paced", e2e.Priority(10), pacedAt("1"), func(spec *v1alpha1.TerminationPolicySpec) {
		spec.NodeSelector = v1alpha1.MatchLabels(map[string]string{group: c.Name})
	})
	held, queued, other := c.Node(e2e.NodeLabel(group, c.Name)), c.Node(e2e.NodeLabel(group, c.Name)), c.Node()
	c.AwaitPolicy(held, paced.Name)
	c.AwaitPolicy(queued, paced.Name)
	blocked := c.BlockedPod(held)
	// The queued node is the emptier, so it would be first.
	waiting := c.ReplicaPod(queued, wantsCores("500m"))
	deploymentOn(t, c, other, wantsCores("1"))
	busyNode(c)
	c.Delete(held)
	c.AwaitBlocked(held, v1alpha1.CauseDisruptionBudget)
	e2e.Edit(c, paced, func(p *v1alpha1.TerminationPolicy) {
		removesIdle(func(u *v1alpha1.UnderutilizedSpec) { u.MinNodes = new(int32(0)) })(&p.Spec)
	})
	c.AwaitBlocked(queued, v1alpha1.CauseConcurrency)

	c.EditPolicy(removesIdle())

	c.AwaitGone(other)
	c.RequireUndisturbed(waiting)
	c.Unblock(blocked)
	c.AwaitGone(held, queued)
}
