package stories_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

func TestAnotherReplicaFinishesTheDrainWithTheSameClocks(t *testing.T) {
	c := e2e.Exclusive(t, pacedAt("1"))
	node, next := c.Node(e2e.NodeAnnotation(v1alpha1.AnnotationDeadline, "1h")), c.Node()
	pod := c.BlockedPod(node)
	c.Delete(node)
	before := removalOn(t, c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget))
	require.NotZero(t, before.Due())
	deleteAndQueue(c.Cluster, next)

	leader := c.Controller() // the only replica so far, and it has been writing
	c.StartController()
	leader.Kill()
	c.Unblock(pod)

	after := removalOn(t, c.AwaitPhase(node, "terminated"))
	require.Equal(t, before.Request, after.Request)
	require.Equal(t, before.DrainStarted, after.DrainStarted)
	require.Equal(t, before.LeftLoadBalancers, after.LeftLoadBalancers)
	require.Equal(t, before.Due(), after.Due())
	c.AwaitGone(node, next)
	require.Equal(t, []v1alpha1.Phase{"terminable", "draining", "drained", "terminated"}, c.Phases(node))
	require.Equal(t, 1, mostAtOnce(t, c.Cluster, []string{node, next}))
}
