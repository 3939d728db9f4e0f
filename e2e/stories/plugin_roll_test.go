package stories_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

func TestPluginDeleteReturnsWhenTheReplacementsAreReady(t *testing.T) {
	c := e2e.New(t, pacedAt("1"))
	first, second := c.Node(), c.Node()
	watching := c.StartKubectl("sundown", "status", "-w", "-l", c.Selector())
	watching.AwaitOutput(second)

	deleting := c.StartKubectl("sundown", "delete", "-l", c.Selector(), "--wait-for-replacement")
	deleting.AwaitOutput("node/" + second + " terminable, blocked by Replacement\n")
	deleting.AwaitOutput("node/" + first + " waits for its replacement: no new node has joined\n")
	summary := "Roll of policy " + c.Name + ": 0 done, 0 leaving, 1 waiting, 1 replacement owed\n  node " + first + " has had no replacement since "
	watching.AwaitOutput(summary)
	require.Contains(t, plugin(t, c, 0, "status", second).Stdout, summary)
	require.NotContains(t, plugin(t, c, 0, "status", second, "--no-headers").Stdout, "Roll of")
	var report struct{ Rolls []v1alpha1.Roll }
	require.NoError(t, json.Unmarshal([]byte(plugin(t, c, 0, "status", second, "-o", "json").Stdout), &report))
	require.Equal(t, []string{first}, owedFor(&report.Rolls[0]))
	c.Poll("the metrics show what is owed", func() error {
		owed, age := gaugeOf(c, "sundown_replacements_owed"), gaugeOf(c, "sundown_oldest_replacement_owed_seconds")
		return errorIf(owed != 1 || age <= 0, fmt.Sprintf("they show %g, for %g s", owed, age))
	})

	c.Node()
	c.AwaitGone(second)
	slow := c.Node(joinsNotReady)
	deleting.AwaitOutput("node/" + second + " waits for its replacement: new node " + slow + " is not Ready\n")
	c.SetReady(slow, true)
	result := deleting.Result()
	require.Zero(t, result.ExitCode, result.Stderr)
	require.Contains(t, result.Stdout, "Every replacement is Ready.")
	watching.AwaitOutput("Roll of policy " + c.Name + ": 2 done, finished at ")
}

// gaugeOf returns the value for the test's policy, or -1 if there is none.
func gaugeOf(c *e2e.Cluster, name string) float64 {
	for _, metric := range c.Scrape()[name].GetMetric() {
		if metric.GetLabel()[0].GetValue() == c.Name {
			return metric.GetGauge().GetValue()
		}
	}
	return -1
}

func TestPluginDeleteSaysWhenItGetsNoReplacement(t *testing.T) {
	c := e2e.New(t)
	first, second, third := c.Node(), c.Node(), c.Node()
	plugin(t, c, 0, "delete", first, "--wait-for-replacement", "--wait=false")
	awaitRoll(c, 0, 0, 0, 1)
	require.Contains(t, plugin(t, c, 3, "delete", second, "--wait-for-replacement", "--timeout=3s").Stderr, "Timed out")

	deleting := c.StartKubectl("sundown", "delete", third, "--wait-for-replacement")
	deleting.AwaitOutput("waits for its replacement")
	c.EditPolicy(waitsForReplacement(false))
	require.Equal(t, 1, deleting.Result().ExitCode)
	require.Contains(t, deleting.Result().Stderr, "no longer waits for replacements")

	kept := c.Node()
	require.Contains(t, plugin(t, c, 1, "delete", kept, "--wait-for-replacement").Stderr, "waitForReplacement: false")
	requireNeverLeft(t, c, kept)
}

func TestPluginDeleteClaimsNoReplacementForANodeThatWentFromTheQueue(t *testing.T) {
	c := e2e.New(t, pacedAt("0"))
	node := c.Node()
	require.Contains(t, plugin(t, c, 1, "delete", node, "--wait-for-replacement", "false").Stderr, "after an equals sign")
	requireNeverLeft(t, c, node)

	deleting := c.StartKubectl("sundown", "delete", node, "--wait-for-replacement")
	deleting.AwaitOutput("blocked by")
	require.NoError(t, c.ClientAs(e2e.NodeController, "system:masters").Delete(t.Context(), e2e.NodeNamed(node)))

	require.Equal(t, 1, deleting.Result().ExitCode)
	require.Contains(t, deleting.Result().Stderr, "node "+node+" went before its drain began")
}
