package stories_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

// requireConverted asserts that kubectl reported a termination for each node, and that each ran its course.
func requireConverted(t *testing.T, c *e2e.Cluster, result e2e.Result, nodes ...string) {
	t.Helper()
	require.Equal(t, 1, result.ExitCode)
	require.Equal(t, len(nodes), strings.Count(result.Stderr, e2e.TerminationStarted))
	for _, node := range nodes {
		require.Contains(t, result.Stderr, node)
		c.AwaitGone(node)
		require.Equal(t, wholeRemoval, c.Phases(node))
	}
}

func TestTheAnswerSaysHowToFollowAndCancel(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	c.BlockedPod(node)

	answer := c.Delete(node).Stderr

	require.Contains(t, answer, "kubectl get node "+node)
	require.Contains(t, answer, "kubectl label node "+node+" "+v1alpha1.LabelPhase+"-")
	require.Contains(t, answer, "keeps running")
}

func TestDeletingAgainDoesNotRestartTheRemoval(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	pod := c.BlockedPod(node)
	c.Delete(node)
	c.AwaitPhase(node, "draining")

	c.Delete(node)
	c.Unblock(pod)

	c.AwaitGone(node)
	require.Equal(t, wholeRemoval, c.Phases(node))
}

func TestADryRunChangesNothing(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	pod := c.Pod(node)
	before := e2e.Get(c, e2e.NodeNamed(node))

	result := c.Kubectl("delete", "node", node, "--dry-run=server")

	require.Contains(t, result.Stderr, "dry run")
	after := e2e.Get(c, e2e.NodeNamed(node))
	require.Equal(t, before.Labels, after.Labels)
	require.Equal(t, before.Annotations, after.Annotations)
	require.Equal(t, before.Spec, after.Spec)
	require.Empty(t, c.Phases(node))
	c.RequireUndisturbed(pod)
}

func TestDeletingSeveralNodesByName(t *testing.T) {
	c := e2e.New(t)
	first, second := c.Node(), c.Node()

	requireConverted(t, c, c.Kubectl("delete", "node", first, second), first, second)
}

func TestDeletingNodesByLabel(t *testing.T) {
	c := e2e.New(t)
	old := e2e.NodeLabel("generation", "old")
	first, second, other := c.Node(old), c.Node(old), c.Node()

	requireConverted(t, c, c.Kubectl("delete", "node", "-l", c.Selector()+",generation=old"), first, second)
	require.Empty(t, c.Phases(other))
}

func TestDeletingAllNodes(t *testing.T) {
	c := e2e.Exclusive(t)
	first, second := c.Node(), c.Node()

	result := c.Kubectl("delete", "node", "--all")

	requireConverted(t, c.Cluster, result, first, second)
	for _, unmanaged := range e2e.SystemNodes {
		require.Contains(t, result.Stdout, `"`+unmanaged+`" deleted`)
	}
}

func TestDeleteCollectionSaysThatItStoppedAtTheFirstNode(t *testing.T) {
	c := e2e.New(t)
	first, second := c.Node(), c.Node()

	result := c.Kubectl("delete", "--raw", "/api/v1/nodes?labelSelector="+url.QueryEscape(c.Selector()))

	requireConverted(t, c, result, first)
	require.Regexp(t, `stop.* first`, result.Stderr)
	require.Empty(t, c.Phases(second))
}

func TestForceAndGracePeriodBypassNothing(t *testing.T) {
	for _, flags := range []string{"--force", "--force --grace-period=0", "--grace-period=1"} {
		t.Run(flags, func(t *testing.T) {
			c := e2e.New(t)
			node := c.Node()
			pod := c.BlockedPod(node)

			c.Delete(node, strings.Fields(flags)...)
			c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget)
			c.RequireUndisturbed(pod)

			c.Unblock(pod)
			require.Equal(t, pod.Spec.TerminationGracePeriodSeconds, c.AwaitTerminating(pod).Object.DeletionGracePeriodSeconds)
			c.AwaitGone(node)
		})
	}
}

func TestAnExemptIdentityGoesStraightThrough(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	c.BlockedPod(node)

	c.MustKubectl("delete", "node", node, "--wait=false", "--as", e2e.NodeController)

	c.AwaitGone(node)
	require.Empty(t, c.Phases(node))
}

func TestAnUnmanagedNodeGoesStraightThrough(t *testing.T) {
	c := e2e.New(t)
	node := c.UnmanagedNode(e2e.NodeLabel("node-role.kubernetes.io/control-plane", ""))
	c.BlockedPod(node)

	c.MustKubectl("delete", "node", node)

	c.AwaitGone(node)
	require.Empty(t, c.Phases(node))
}
