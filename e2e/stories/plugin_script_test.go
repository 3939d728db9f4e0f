package stories_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

// results reads the output of delete or wait with -o json.
func results(t *testing.T, result e2e.Result) map[string]string {
	t.Helper()
	var report struct {
		Nodes []struct{ Name, Result string }
	}
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &report), result.Stdout)
	byName := map[string]string{}
	for _, node := range report.Nodes {
		byName[node.Name] = node.Result
	}
	return byName
}

func TestPluginWaitDoesNotCallANodeDrainedThatWasDeletedWithItsPod(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	c.BlockedPod(node)
	c.Delete(node)
	waiting := c.StartKubectl("sundown", "wait", node, "--for=drained")
	waiting.AwaitOutput("blocked by DisruptionBudget")

	require.NoError(t, c.ClientAs(e2e.NodeController).Delete(t.Context(), e2e.NodeNamed(node)))

	result := waiting.Result()
	require.Equal(t, 1, result.ExitCode)
	require.Contains(t, result.Stderr, "deleted before it was seen to be drained")
}

func TestPluginWaitSaysThatNobodyHasAskedANodeToLeave(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()

	said := plugin(t, c, 3, "wait", node, "--timeout=100ms").Stderr

	require.Contains(t, said, "nobody has asked for the removal of node "+node)
	require.NotContains(t, said, "continues")
}

func TestPluginDeleteWithAUIDLeavesANewcomerAlone(t *testing.T) {
	c := e2e.New(t)
	gone, node := c.Node(), c.Node()
	uid := "--uid=" + string(e2e.Get(c, e2e.NodeNamed(gone)).UID)

	require.Equal(t, map[string]string{gone: "deleted"}, results(t, plugin(t, c, 0, "delete", gone, uid, "-o=json")))

	for _, verb := range []string{"delete", "wait"} {
		result := plugin(t, c, 0, verb, node, uid, "-o=json")
		require.Equal(t, map[string]string{node: "notFound"}, results(t, result))
		require.Contains(t, result.Stderr, "is left alone")
		require.Contains(t, plugin(t, c, 1, verb, node, "--uid=").Stderr, "--uid is empty")
		require.Contains(t, plugin(t, c, 1, verb, "-l", c.Selector(), uid).Stderr, "exactly one node")
	}
	require.Empty(t, v1alpha1.PhaseOf(e2e.Get(c, e2e.NodeNamed(node))))
}

func TestPluginCanBeStrictAboutNodesThatDoNotExist(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()

	for _, verb := range []string{"delete", "wait"} {
		require.Contains(t, plugin(t, c, 0, verb, node+"-typo").Stderr, "--ignore-not-found=false")
		require.Contains(t, plugin(t, c, 1, verb, node, node+"-typo", "--ignore-not-found=false").Stderr, "not found")
		require.Contains(t, plugin(t, c, 1, verb, "-l", "pool="+c.Name+"-typo", "--ignore-not-found=false").Stderr, "no node matches")
	}

	require.Empty(t, v1alpha1.PhaseOf(e2e.Get(c, e2e.NodeNamed(node))))
}

func TestPluginGivesAResultForEachNodeAndPlanAnExitCode(t *testing.T) {
	c := e2e.New(t)
	empty, blocked := c.Node(), c.Node()
	c.BlockedPod(blocked)

	plugin(t, c, 0, "plan", empty, "--exit-code")
	plugin(t, c, 0, "plan", blocked)
	require.Contains(t, plugin(t, c, 1, "plan", "-l", "pool=misspelt", "--exit-code").Stderr, "no node matches")
	require.Contains(t, plugin(t, c, 4, "plan", blocked, "--exit-code").Stdout, "Would block")
	require.Contains(t, plugin(t, c, 1, "plan", "--scale-down", "--exit-code").Stderr, "leave out --scale-down")

	require.Equal(t, map[string]string{blocked: "unfinished", "no-such-node": "notFound"},
		results(t, plugin(t, c, 3, "delete", blocked, "no-such-node", "--timeout=100ms", "-o=json")))
	require.Equal(t, map[string]string{blocked: "reached"}, results(t, plugin(t, c, 0, "wait", blocked, "--for=draining", "-o=json")))
}
