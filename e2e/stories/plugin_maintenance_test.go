package stories_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

func TestARebootScriptIsThreeLinesAndNeedsOnlyPatch(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	node, as := c.Node(), "--as="+c.User(e2e.MayWriteNodes()).Name
	pod := c.Pod(node)

	require.Contains(t, plugin(t, c, 0, "drain", node, "--reason=kernel update", as).Stdout, "node/"+node+" drained")
	require.True(t, wasEvicted(c, pod))
	require.Contains(t, plugin(t, c, 0, "status", node).Stdout, "maintenance: kernel update")
	plugin(t, c, 0, "drain", node, as)
	require.Equal(t, "kernel update", e2e.Get(c, e2e.NodeNamed(node)).Annotations[v1alpha1.AnnotationMaintenance])
	require.Contains(t, plugin(t, c, 3, "uncordon", node, "--after-reboot", "--timeout=500ms", as).Stderr, "has not restarted")

	uncordon := c.StartKubectl("sundown", "uncordon", node, "--after-reboot", as)
	uncordon.AwaitOutput("has yet to restart")
	c.SetReady(node, false)
	reportMachine(t, c, node, "bootID", "second-boot")
	restarted := e2e.Get(c, e2e.NodeNamed(node))
	c.SetReady(node, true)

	require.Zero(t, uncordon.Result().ExitCode)
	require.Contains(t, restarted.Annotations, v1alpha1.AnnotationMaintenance)
	require.False(t, e2e.Get(c, e2e.NodeNamed(node)).Spec.Unschedulable)
	plugin(t, c, 0, "uncordon", node, as)
}

func TestDrainNeverExitsZeroForANodeThatIsNotDrained(t *testing.T) {
	c := e2e.New(t)
	node, deleted := c.Node(), c.Node()
	pod := c.BlockedPod(node)
	c.BlockedPod(deleted)
	c.Delete(deleted)
	unmanaged := c.UnmanagedNode(e2e.NodeAnnotation(v1alpha1.AnnotationUnmanaged, "true"))

	require.Contains(t, plugin(t, c, 1, "drain", node+"x").Stderr, "not found")
	require.Contains(t, plugin(t, c, 1, "drain", "-l", "no=such").Stderr, "no node matches")
	require.Contains(t, plugin(t, c, 1, "drain", unmanaged).Stderr, "unmanaged")
	require.Contains(t, plugin(t, c, 1, "drain", deleted).Stderr, "being removed")
	require.Contains(t, plugin(t, c, 1, "uncordon", deleted).Stderr, "kubectl sundown cancel")
	require.Contains(t, plugin(t, c, 1, "drain", node, "--reason=no").Stderr, "no maintenance is wanted")
	require.Contains(t, plugin(t, c, 3, "drain", node, "--timeout=2s").Stderr, pod.Name)

	for _, end := range [][]string{{"sundown", "cancel", node}, {"sundown", "uncordon", node}, {"delete", "node", node}} {
		drain := c.StartKubectl("sundown", "drain", node)
		drain.AwaitOutput("blocked by DisruptionBudget")
		c.Kubectl(end...)
		require.Equal(t, 2, drain.Result().ExitCode, end)
	}
}

func TestUncordonLeavesNoUrgencyBehindForALaterRemoval(t *testing.T) {
	c := e2e.Exclusive(t)
	node := c.Node()
	c.StopControllers()

	plugin(t, c.Cluster, 0, "drain", node, "--now", "--deadline=1m", "--wait=false")
	plugin(t, c.Cluster, 0, "uncordon", node)

	require.NotContains(t, fmt.Sprint(e2e.Get(c.Cluster, e2e.NodeNamed(node)).Annotations), "sundown.dev")
}
