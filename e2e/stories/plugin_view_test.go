package stories_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

// steersTerminals sets the title, clears the screen in two ways, and reverses the text.
const steersTerminals = "\x1b]0;title\a\x1b[2J\u009b2J\r\u202e"

func requirePrintable(t *testing.T, result e2e.Result, marker string) {
	t.Helper()
	output := result.Stdout + result.Stderr
	require.Contains(t, output, marker)
	require.False(t, strings.ContainsAny(output, "\x1b\a\u009b\r\u202e"), "%q", output)
}

func TestPluginStatusShowsWhyANodeWaits(t *testing.T) {
	c := e2e.New(t)
	node, idle := c.Node(), c.Node()
	pod := c.BlockedPod(node)
	watching := c.StartKubectl("sundown", "status", "-w", "-l", c.Selector())
	watching.AwaitOutput(idle)
	c.Delete(node)
	watching.AwaitOutput("DisruptionBudget")

	table := plugin(t, c, 0, "status", "-l", c.Selector())
	require.Empty(t, table.Stderr)
	require.Regexp(t, `^NAME +POLICY +PHASE +SINCE +PODS +BLOCKED-BY +DETAIL\n`+
		node+` +`+c.Name+` +draining +\d\w+ +1 +DisruptionBudget +.*`+pod.Name+`.*\n`+idle+` +`+c.Name+` +in-service +- +0 +- +-\n$`, table.Stdout)
	require.Regexp(t, "^"+node+" .*deadline", plugin(t, c, 0, "status", node, "-o", "wide", "--no-headers").Stdout)
	require.Equal(t, "node/"+idle+"\n", plugin(t, c, 0, "status", idle, "-o", "name").Stdout)
	type row struct {
		Name, Policy, Phase, BlockedBy string
		PodsLeft                       int
	}
	for format, start := range map[string]string{"json": "{", "yaml": "---"} {
		var report struct{ Nodes []row }
		output := plugin(t, c, 0, "status", node, "-o", format).Stdout
		require.True(t, strings.HasPrefix(output, start))
		require.NoError(t, yaml.Unmarshal([]byte(output), &report))
		require.Equal(t, []row{{node, c.Name, "draining", "DisruptionBudget", 1}}, report.Nodes)
	}

	c.Unblock(pod)
	watching.AwaitOutput(" deleted ")
}

func TestPluginPlanSaysWhetherPodsFitAndChangesNothing(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	pod := c.BlockedPod(node)

	alone := plugin(t, c, 0, "plan", node).Stdout
	require.Contains(t, alone, "Would block (DisruptionBudget)")
	require.Contains(t, alone, "Might not fit: pod "+c.Name+"/"+pod.Name)

	c.AwaitNode(c.Node(), "takes pods", func(n *corev1.Node) bool { return len(n.Spec.Taints) == 1 })
	require.Contains(t, plugin(t, c, 0, "plan", node).Stdout, "Its pods fit elsewhere.")
	require.Contains(t, plugin(t, c, 0, "plan", node, "-o", "json").Stdout, `"fits": true`)
	require.Contains(t, plugin(t, c, 0, "plan", "-l", c.Selector(), "-o", "yaml").Stdout, "fits: false", "nodes that leave together have no room for each other")

	require.Empty(t, c.Phases(node))
	require.False(t, e2e.Get(c, e2e.NodeNamed(node)).Spec.Unschedulable)
	c.RequireUndisturbed(pod)
}

func TestPluginCompletesNodesAndPhases(t *testing.T) {
	c := e2e.New(t)
	first, second := c.Node(), c.Node()

	require.Equal(t, first+"\n"+second+"\n:4\n", plugin(t, c, 0, "__complete", "delete", c.Name).Stdout)
	require.Equal(t, second+"\n:4\n", plugin(t, c, 0, "__complete", "cancel", first, c.Name).Stdout)
	require.Contains(t, plugin(t, c, 0, "__complete", "wait", "--for", "").Stdout, "drained\n")
}

func TestPluginShowsEventsAsPrintableText(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	waiting := c.StartKubectl("sundown", "wait", node)
	waiting.AwaitOutput("in-service")

	e2e.Create(c, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: node},
		InvolvedObject: corev1.ObjectReference{Kind: "Node", Name: node},
		Reason:         "Odd" + steersTerminals, Message: steersTerminals + "from an Event",
	})
	waiting.AwaitOutput("from an Event")
	c.Delete(node)

	requirePrintable(t, waiting.Result(), "from an Event")
}

// checkDetailIsPrintable needs the controller to be down, or it would overwrite the detail.
func checkDetailIsPrintable(t *testing.T, c *e2e.Cluster, node string) {
	t.Helper()
	stageNode(t, c, node, e2e.NodeAnnotation(v1alpha1.AnnotationDetail, steersTerminals+"from the detail"))
	for _, format := range []string{"wide", "json", "yaml"} {
		requirePrintable(t, plugin(t, c, 0, "status", node, "-o", format), "from the detail")
	}
	requirePrintable(t, plugin(t, c, 3, "wait", node, "--timeout=1ms"), "from the detail")
}
