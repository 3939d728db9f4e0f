package stories_test

import (
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

// plugin runs kubectl sundown, and asserts its exit code.
func plugin(t *testing.T, c *e2e.Cluster, code int, args ...string) e2e.Result {
	t.Helper()
	result := c.Kubectl(append([]string{"sundown"}, args...)...)
	require.Equal(t, code, result.ExitCode, result.Stderr)
	return result
}

func TestPluginDeleteFollowsNodesUntilTheyAreGone(t *testing.T) {
	c := e2e.New(t)
	node, empty := c.Node(), c.Node()
	pod := c.BlockedPod(node)

	deleting := c.StartKubectl("sundown", "delete", "-l", c.Selector())
	deleting.AwaitOutput("node/" + node + " draining, 1 pod left, blocked by DisruptionBudget\n")
	deleting.AwaitOutput("node/" + empty + " deleted\n")
	c.Unblock(pod)

	result := deleting.Result()
	require.Zero(t, result.ExitCode)
	require.Contains(t, result.Stdout, "node/"+node+" deleted\n")
	require.NotContains(t, result.Stdout, "\x1b", "a pipe gets plain lines")
	requireDrainedFirst(t, c, node, pod)
	for _, verb := range []string{"delete", "wait"} {
		require.Contains(t, plugin(t, c, 0, verb, node).Stdout, "gone already")
	}
	require.Contains(t, plugin(t, c, 0, "delete", "-l", c.Selector()).Stderr, "No nodes found")
}

func TestPluginCancelEndsAWaitWithTwo(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	pod := c.BlockedPod(node)
	for range 2 {
		require.Equal(t, "node/"+node+" removal requested\n", plugin(t, c, 0, "delete", "node/"+node, node, "--wait=false").Stdout)
	}
	waiting := c.StartKubectl("sundown", "wait", node)
	waiting.AwaitOutput("blocked by DisruptionBudget")

	require.Contains(t, plugin(t, c, 0, "cancel", "-l", c.Selector()).Stdout, "removal cancelled")

	require.False(t, e2e.Get(c, e2e.NodeNamed(node)).Spec.Unschedulable, "cancel returns when the node is back")
	require.Equal(t, 2, waiting.Result().ExitCode)
	require.Contains(t, waiting.Result().Stdout, "node/"+node+" cancelled\n")
	require.Contains(t, plugin(t, c, 0, "cancel", node).Stdout, "is not being removed")
	require.Contains(t, plugin(t, c, 0, "release", "-l", c.Selector()).Stderr, "Sundown is running")
	c.RequireUndisturbed(pod)
}

func TestPluginTimeoutNamesWhatBlocks(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	blocked := c.BlockedPod(node)
	kept := c.Pod(node, e2e.StopsAfter(time.Hour), e2e.Grace(time.Hour), func(p *corev1.Pod) { p.Finalizers = []string{"e2e.test/backup"} })
	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget)
	c.AwaitTerminating(kept)

	for _, verb := range []string{"delete", "wait"} {
		said := plugin(t, c, 3, verb, node, "--timeout=100ms").Stderr
		require.Contains(t, said, "The removal continues")
		require.Contains(t, said, "PodDisruptionBudget "+c.Name+"/"+blocked.Name)
		require.Contains(t, said, "pod "+c.Name+"/"+blocked.Name+" has not been evicted")
		require.Regexp(t, kept.Name+" is stopping.* finalizer e2e.test/backup", said)
	}
}

func TestPluginCtrlCLeavesTheRemovalRunning(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	pod := c.BlockedPod(node)
	deleting := c.StartKubectl("sundown", "delete", node)
	deleting.AwaitOutput("blocked by DisruptionBudget")

	deleting.Signal(os.Interrupt)

	require.Equal(t, 130, deleting.Result().ExitCode)
	require.Contains(t, deleting.Result().Stderr, "The removal continues")
	c.Unblock(pod)
	c.AwaitGone(node)
}

func TestPluginNowSkipsTheQueueAndADeadlineOverridesBudgets(t *testing.T) {
	c := e2e.New(t, pacedAt("0"))
	node := c.Node()
	pod := c.BlockedPod(node)

	plugin(t, c, 0, "delete", node, "--now", "--wait=false")
	c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget)
	c.RequireUndisturbed(pod)

	plugin(t, c, 0, "delete", node, "--deadline=1s")
	requireDrainedFirst(t, c, node, pod)
}

func TestPluginWaitsForAPhase(t *testing.T) {
	c := e2e.New(t)
	node := c.Node(e2e.NodeAnnotation("pre-terminate.sundown.dev/backup", "running"))
	require.Contains(t, plugin(t, c, 3, "wait", node, "--for=drained", "--timeout=100ms").Stderr, "no removal is under way")
	waiting := c.StartKubectl("sundown", "wait", "-l", c.Selector(), "--for=drained")
	waiting.AwaitOutput("in-service")

	c.Delete(node)

	require.Zero(t, waiting.Result().ExitCode)
	require.Contains(t, waiting.Result().Stdout, "node/"+node+" drained")
	require.Contains(t, plugin(t, c, 0, "wait", node, "--for=draining").Stdout, " drained", "a later phase counts")
}

func TestPluginTakesAReusedNameForAnotherNode(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	waiting := c.StartKubectl("sundown", "wait", node)
	waiting.AwaitOutput("in-service")

	// Frozen, it cannot finish in the moment when no node has the name.
	waiting.Signal(syscall.SIGSTOP)
	c.Delete(node)
	c.AwaitGone(node)
	successor := e2e.Create(c, e2e.NodeNamed(node))
	waiting.Signal(syscall.SIGCONT)

	require.Zero(t, waiting.Result().ExitCode)
	require.Contains(t, waiting.Result().Stdout, "node/"+node+" deleted\n")
	require.Empty(t, v1alpha1.PhaseOf(e2e.Get(c, successor)))
}

func TestPluginUnderHold(t *testing.T) {
	c := e2e.New(t, deletesBy("Hold"))
	node := c.Node()
	pod := c.BlockedPod(node)
	deleting := c.StartKubectl("sundown", "delete", node)
	deleting.AwaitOutput("blocked by DisruptionBudget")

	require.Contains(t, plugin(t, c, 1, "cancel", node).Stderr, "cannot be cancelled")
	require.Contains(t, plugin(t, c, 3, "delete", node, "--timeout=100ms").Stderr, "the Node has finalizer "+v1alpha1.Finalizer)
	c.Unblock(pod)

	require.Zero(t, deleting.Result().ExitCode)
	requireDrainedFirst(t, c, node, pod)
}

func TestPluginDeleteRefusesAnUnmanagedNodeAndRemovesTheRest(t *testing.T) {
	c := e2e.New(t)
	unmanaged, managed := c.UnmanagedNode(e2e.NodeAnnotation(v1alpha1.AnnotationUnmanaged, "true")), c.Node()

	result := plugin(t, c, 1, "delete", unmanaged, managed, "--now")

	require.Contains(t, result.Stderr, "node "+unmanaged+": it is unmanaged")
	require.Contains(t, result.Stdout, "node/"+managed+" deleted\n")
	require.NotContains(t, e2e.Get(c, e2e.NodeNamed(unmanaged)).Annotations, v1alpha1.AnnotationUrgent)
	require.Contains(t, plugin(t, c, 0, "status", unmanaged).Stdout, "unmanaged: ")
}

func TestPluginNamesAMissingPermission(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	labeller, deleter := "--as="+c.User(e2e.MayWriteNodes()).Name, e2e.MayWriteNodes()
	deleter.Verbs = []string{"get", "list", "watch", "delete"}

	require.Contains(t, plugin(t, c, 1, "delete", node, labeller).Stderr, `cannot delete resource "nodes"`)
	require.Contains(t, plugin(t, c, 1, "delete", node, "--now", "--as="+c.User(deleter).Name).Stderr, `cannot patch resource "nodes"`)
	require.Contains(t, plugin(t, c, 1, "plan", node, labeller).Stderr, "forbidden")
	require.Contains(t, plugin(t, c, 1, "status", node, "--as=nobody").Stderr, `resource "nodes"`)
	require.Empty(t, v1alpha1.PhaseOf(e2e.Get(c, e2e.NodeNamed(node))))

	partial := plugin(t, c, 0, "status", node, labeller)
	require.Regexp(t, `in-service +- +\? `, partial.Stdout)
	require.Contains(t, partial.Stderr, "cannot tell whether a leader is running")
}

func TestPluginNamesAMistake(t *testing.T) {
	c := e2e.New(t)
	unknown := c.Name + "-unknown"
	for _, verb := range []string{"status", "plan", "cancel", "release"} {
		require.Contains(t, plugin(t, c, 1, verb, unknown).Stderr, `nodes "`+unknown+`" not found`)
	}
	for want, args := range map[string][]string{
		"name at least one node": {"delete"},
		"not both":               {"delete", unknown, "-l", c.Selector()},
		"--selector":             {"cancel", "-l", "a b"},
		"--deadline":             {"delete", unknown, "--deadline=soon"},
		"cannot be negative":     {"wait", unknown, "--timeout=-1s"},
		"--for":                  {"wait", unknown, "--for=ever"},
		"choose from json, yaml": {"plan", unknown, "-o", "xml"},
		"unknown command":        {"remove", unknown},
	} {
		require.Contains(t, plugin(t, c, 1, args...).Stderr, want)
	}
}
