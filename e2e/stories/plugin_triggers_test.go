package stories_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

// policyFile is the test's own policy with these further lines in its spec, as an editor on Windows would save it.
func policyFile(t *testing.T, c *e2e.Cluster, lines string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "policy.yaml")
	require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, "\ufeff---\r\napiVersion: v1\r\nkind: Namespace\r\nmetadata: {name: other}\r\n---\r\n"+
		"apiVersion: sundown.dev/v1alpha1\r\nkind: TerminationPolicy\r\nmetadata: {name: %[1]s}\r\n"+
		"spec:\r\n  nodeSelector: {matchLabels: {%[2]s: %[1]s}}\r\n  provider: HTTP\r\n  %[3]s\r\n", c.Name, e2e.PoolLabel, lines), 0o600))
	return file
}

func TestAPlanShowsWhatTriggersWouldTakeAndTheControllerKeepsThatOrder(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	expired, protected, broken := addNodes(c, 2, onOldImage), c.Node(onOldImage, neverScaledDown), c.Node()
	healthy := c.Node()
	reportCondition(t, c, broken, deadlock, corev1.ConditionTrue)
	file := policyFile(t, c, `maxConcurrent: 1
  waitForReplacement: false
  triggers: [{name: kernel, condition: {type: KernelDeadlock, status: "True"}}, {name: old-image, selector: {matchLabels: {`+imageLabel+`: v1}}}]`)

	var report struct {
		Policies []struct {
			Go, Wait []struct{ Node, Trigger, Reason string }
		}
	}
	require.NoError(t, json.Unmarshal([]byte(plugin(t, c, 0, "plan", "-f", file, "-o", "json").Stdout), &report))
	require.Equal(t, fmt.Sprintf("[{%s kernel } {%s old-image } {%s old-image }]", broken, expired[0], expired[1]), fmt.Sprint(report.Policies[0].Go))
	require.Len(t, report.Policies[0].Wait, 1)
	require.Contains(t, report.Policies[0].Wait[0].Reason, v1alpha1.AnnotationDoNotDisrupt)
	table := plugin(t, c, 0, "plan", "-f", file, "--trigger", "Kernel").Stdout
	require.Contains(t, table, "trigger kernel matches 1 node")
	require.NotContains(t, table, expired[0])
	require.NotContains(t, table, healthy)
	require.Empty(t, e2e.Get(c, policyOf(c)).Spec.Triggers, "a plan changes nothing")

	c.MustKubectl("patch", "terminationpolicy", c.Name, "--type=merge", "-p", `{"spec":{"maxConcurrent":1,"waitForReplacement":false}}`)
	c.EditPolicy(withTrigger(kernelTrigger), withTrigger(oldImageTrigger))

	draining := func(node string) *corev1.Node { return c.AwaitPhase(node, v1alpha1.PhaseDraining) }
	c.RequireOrder(draining(broken), draining(expired[0]), draining(expired[1]))
	require.Regexp(t, protected+" +old-image +DoNotDisrupt", plugin(t, c, 0, "plan", "--trigger=old-image", "-l", c.Selector()).Stdout)
}

func TestAPlanOfTriggersNamesEachMistake(t *testing.T) {
	c := e2e.New(t, withTrigger(spotTrigger))
	for want, args := range map[string][]string{
		"needs at least one of":       {"-f", policyFile(t, c, "triggers: [{name: empty}]")},
		`unknown field "spec.trigger`: {"-f", policyFile(t, c, "triggers: [{name: old, older: 30d}]")},
		"does not exist":              {"-f", "missing.yaml"},
		"holds no TerminationPolicy":  {"-f", os.DevNull},
		"no policy has a trigger of":  {"--trigger", "spto"},
		"needs the name":              {"--trigger="},
		"leave out --scale-down":      {"--trigger=spot", "--scale-down"},
	} {
		require.Contains(t, plugin(t, c, 1, append([]string{"plan"}, args...)...).Stderr, want)
	}
}
