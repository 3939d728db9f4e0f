package stories_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

func awaitLiftedCommit(c *e2e.Cluster, node string) *corev1.Node {
	c.AwaitNode(node, "is committed", v1alpha1.Committed)
	return c.AwaitNode(node, "is no longer committed", func(n *corev1.Node) bool { return !v1alpha1.Committed(n) })
}

func TestARefusedTerminationCanBeCancelled(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	node := c.Node()
	machine := c.Machine(node)
	machine.OnTerminate(e2e.Hangs())

	c.Delete(node)
	c.AwaitTerminates(node, 1)
	// A server that protects a machine says so on both paths.
	machine.OnStatus(e2e.Refuses("it is protected"))
	machine.OnTerminate(e2e.Refuses("it is protected"))
	require.False(t, v1alpha1.Sealed(awaitLiftedCommit(c, node)))
	c.AwaitBlocked(node, v1alpha1.CauseProvider, "it is protected")

	cancelRemoval(c, node)
	require.False(t, c.AwaitInService(node).Spec.Unschedulable)
	require.Zero(t, machine.Log().Accepted)
}

func TestARefusedTerminationIsTriedAgainAtTheStoredTime(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	node := c.Node()
	c.Machine(node).OnTerminate(e2e.Refuses("it is protected"))

	c.Delete(node)
	retryAt := removalOn(t, awaitLiftedCommit(c, node)).Refused.RetryAt
	require.NotZero(t, retryAt)
	c.Machine(node).OnTerminate(e2e.Obeys())

	requireNodeOutlivedMachine(t, c, node)
	second := c.AwaitTerminates(node, 2)[1]
	require.False(t, second.At.Before(retryAt))
	require.True(t, v1alpha1.Committed(second.Live) && v1alpha1.Sealed(second.Live))
}

func TestALostReplyKeepsTheCommit(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	node := c.Node()
	c.Machine(node).OnTerminate(e2e.LosesReply())

	c.Delete(node)
	require.True(t, v1alpha1.Committed(c.AwaitBlocked(node, v1alpha1.CauseProvider, "EOF")))

	c.Machine(node).OnTerminate(e2e.Obeys())
	c.Machine(node).Vanish()
	requireNodeOutlivedMachine(t, c, node)
}

func TestACancelThatRacesTheCommitWinsOrIsRefused(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	patch := func(node, phase string) error {
		body := `{"metadata":{"labels":{"` + v1alpha1.LabelPhase + `":` + phase + `}}}`
		return c.Client.Patch(t.Context(), e2e.NodeNamed(node), client.RawPatch(types.MergePatchType, []byte(body)))
	}
	// The cancel sets off at each of the last writes before the commit, and at the commit.
	moments := []func(*corev1.Node) bool{
		v1alpha1.Sealed,
		func(n *corev1.Node) bool { return v1alpha1.PhaseOf(n) == v1alpha1.PhaseDrained },
		func(n *corev1.Node) bool { return v1alpha1.PhaseOf(n) == v1alpha1.PhaseDrained },
		v1alpha1.Committed,
	}
	var cancelled []string
	for round := range 16 {
		node := c.Node()
		c.Machine(node).OnTerminate(e2e.Lingers())
		require.NoError(t, patch(node, `"terminable"`))
		c.AwaitNode(node, "is near its commit", moments[round%len(moments)])

		if err := patch(node, "null"); err != nil {
			require.ErrorContains(t, err, "too late to cancel")
			c.AwaitTerminates(node, 1)
			c.Machine(node).Vanish()
			requireNodeOutlivedMachine(t, c, node)
			continue
		}
		c.AwaitInService(node)
		cancelled = append(cancelled, node)
	}
	t.Logf("%d cancels won", len(cancelled))
	for _, node := range cancelled {
		require.Empty(t, c.Machine(node).Log().Terminates())
		require.False(t, e2e.Get(c, e2e.NodeNamed(node)).Spec.Unschedulable)
	}
}

func TestACommitOutlastsItsPolicy(t *testing.T) {
	for _, fate := range []string{"changed", "deleted"} {
		t.Run(fate, func(t *testing.T) {
			c := e2e.New(t, e2e.Terminating, shrinksGroup)
			node, witness := c.Node(func(n *corev1.Node) { n.Spec.ProviderID = "metal://rack/7" }), c.Node()
			c.Machine(node).OnTerminate(e2e.Fails(http.StatusServiceUnavailable, "busy"))
			c.Delete(node)
			c.AwaitBlocked(node, v1alpha1.CauseProvider, "busy")

			if fate == "deleted" {
				require.NoError(t, c.Client.Delete(t.Context(), &v1alpha1.TerminationPolicy{ObjectMeta: metav1.ObjectMeta{Name: c.Name}}))
				c.AwaitPolicy(witness, "")
			} else {
				c.EditPolicy(deletesBy(v1alpha1.OnDeleteHold), func(spec *v1alpha1.TerminationPolicySpec) {
					spec.Provider, spec.AfterDelete = v1alpha1.ProviderNone, v1alpha1.AfterDeleteReplace
				})
				c.AwaitNode(witness, "shows the change", func(n *corev1.Node) bool { return len(n.Finalizers) > 0 })
			}

			c.Machine(node).OnTerminate(e2e.Obeys())
			requireNodeOutlivedMachine(t, c, node)
			for _, call := range c.AwaitTerminates(node, 2) {
				require.False(t, call.Replace)
				require.Equal(t, "metal://rack/7", call.ProviderID)
			}
		})
	}
}
