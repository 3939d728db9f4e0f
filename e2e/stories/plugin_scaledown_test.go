package stories_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

// It runs alone because the plan is for the whole cluster.
func TestPluginPlansAScaleDownThatThenHappens(t *testing.T) {
	c := e2e.Exclusive(t).Cluster
	half, light, empty, held := c.Node(), c.Node(), c.Node(), c.Node(neverScaledDown)
	deploymentOn(t, c, half, wantsCores("2"))
	deploymentOn(t, c, light, wantsCores("1"))
	c.Pod(held, wantsCores("1"))
	cordoned := c.Node(e2e.Cordoned)
	plan := func(args ...string) string {
		return plugin(t, c, 0, append([]string{"plan", "--scale-down"}, args...)...).Stdout
	}

	shown := plan()
	require.Regexp(t, `(?m)^1 +`+empty+` .* 0% +0 +8 `, shown)
	require.Regexp(t, `(?m)^2 +`+light+` .* 12% +1 +8 `, shown)
	require.Regexp(t, `(?m)^3 +`+half+` .* 25% +1 +8 `, shown)
	require.Contains(t, shown, "Removing 3 nodes would free 24 CPU and ")
	require.Regexp(t, `(?m)^`+held+` .*`+v1alpha1.AnnotationDoNotDisrupt, shown)
	require.Regexp(t, `(?m)^`+cordoned+` .*cordoned`, shown)
	require.Contains(t, shown, "not yet: the node is younger than underutilized.minNodeAge")
	require.Contains(t, shown, "has no underutilized block")

	c.EditPolicy(marksIdle())
	c.AwaitPhase(half, "underutilized")
	var report struct {
		Remove, Keep []struct{ Node string }
		Freed        corev1.ResourceList
		Notes        []string
	}
	require.NoError(t, json.Unmarshal([]byte(plan(light, held, "-o", "json")), &report))
	require.Equal(t, []struct{ Node string }{{light}}, report.Remove)
	require.Equal(t, []struct{ Node string }{{held}}, report.Keep)
	require.Equal(t, "8", report.Freed.Cpu().String())
	require.Contains(t, report.Notes, "policy "+c.Name+" only marks nodes; it removes them once underutilized.terminateAfter is set")
	requireNeverLeft(t, c, empty)

	c.EditPolicy(removesIdle())
	c.RequireOrder(c.AwaitPhase(light, "draining"), c.AwaitPhase(half, "draining"))
	c.AwaitGone(empty, light, half)
	require.Contains(t, plan(), "No node would go.")
}

func TestPluginSaysWhyItCannotPlanAScaleDown(t *testing.T) {
	c := e2e.New(t)
	c.Node()
	require.Contains(t, plugin(t, c, 1, "plan", "--scale-down", "--deadline=1h").Stderr, "a scale-down has no deadline")
	require.Contains(t, plugin(t, c, 1, "plan", "--scale-down", "--as="+c.User(e2e.MayWriteNodes()).Name).Stderr, "you may not")
}
