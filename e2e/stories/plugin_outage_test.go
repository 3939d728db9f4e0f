package stories_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

// awaitComplaint repeats a command until it says this: a lease runs out, and the API server drops a webhook, late.
func awaitComplaint(c *e2e.Cluster, want string, args ...string) (result e2e.Result) {
	c.Poll("the plugin says "+want, func() error {
		if result = c.Kubectl(append([]string{"sundown"}, args...)...); !strings.Contains(result.Stderr, want) {
			return errors.New(result.Stderr)
		}
		return nil
	})
	return result
}

// The stories share one outage, because each holds up the whole suite.
func TestPluginAsSundownFallsApart(t *testing.T) {
	x := e2e.Exclusive(t)
	c := x.Cluster
	x.ReinstallAfterwards()
	const holdLabel = "e2e.test/hold"
	c.Policy(c.Name+"-hold", e2e.Priority(1), func(spec *v1alpha1.TerminationPolicySpec) {
		spec.OnDelete, spec.NodeSelector.MatchLabels[holdLabel] = v1alpha1.OnDeleteHold, "true"
	})
	managed, draining, committed, held := c.Node(), c.Node(), c.Node(), c.Node(e2e.NodeLabel(holdLabel, "true"))
	c.AwaitNode(held, "has the finalizer", v1alpha1.Held)
	pod := c.BlockedPod(draining)
	c.BlockedPod(held)
	plugin(t, c, 0, "delete", draining, held, "--wait=false")
	c.AwaitBlocked(draining, v1alpha1.CauseDisruptionBudget)
	c.AwaitBlocked(held, v1alpha1.CauseDisruptionBudget)

	t.Log("with no leader, status warns and delete fails")
	x.StopControllers()
	require.Zero(t, awaitComplaint(c, "no Sundown leader is running", "status", managed).ExitCode)
	require.Contains(t, plugin(t, c, 1, "delete", managed).Stderr, "failed calling webhook")
	checkDetailIsPrintable(t, c, draining)

	t.Log("release undoes a drain")
	require.Equal(t, "node/"+draining+" released\n", plugin(t, c, 0, "release", draining).Stdout)
	released := e2e.Get(c, e2e.NodeNamed(draining))
	require.False(t, released.Spec.Unschedulable)
	require.NotContains(t, c.MustKubectl("get", "node", draining, "-o", "yaml"), "sundown.dev/")
	require.Contains(t, plugin(t, c, 0, "release", draining).Stdout, "has nothing to release")
	c.RequireUndisturbed(pod)

	t.Log("it takes --force to abandon a committed node")
	stageNode(t, c, committed, e2e.NodeLabel(v1alpha1.LabelPhase, "drained"), e2e.NodeAnnotation(v1alpha1.AnnotationCommit, `{"version":1,"provider":"HTTP"}`))
	require.Contains(t, plugin(t, c, 1, "cancel", committed).Stderr, "too late to cancel")
	require.Regexp(t, "committed.*--force", plugin(t, c, 1, "release", committed).Stderr)
	require.True(t, v1alpha1.Committed(e2e.Get(c, e2e.NodeNamed(committed))))
	plugin(t, c, 0, "release", committed, "--force")
	require.False(t, v1alpha1.Committed(e2e.Get(c, e2e.NodeNamed(committed))))

	t.Log("or to drop a finalizer from under running pods")
	require.Regexp(t, "1 running pod.*--force", plugin(t, c, 1, "release", held).Stderr)
	require.True(t, v1alpha1.Held(e2e.Get(c, e2e.NodeNamed(held))))
	plugin(t, c, 0, "release", held, "--force")
	c.AwaitGone(held)

	t.Log("status names each missing part")
	for part, object := range map[string]string{
		"seal":    "validatingadmissionpolicybinding/sundown-seal",
		"guard":   "validatingadmissionpolicy/sundown-guard",
		"webhook": "validatingwebhookconfiguration/sundown",
	} {
		require.NotContains(t, plugin(t, c, 0, "status", managed).Stderr, "the "+part+" is missing")
		c.MustKubectl("delete", object)
		require.Contains(t, plugin(t, c, 0, "status", managed, "-o", "json").Stdout, "the "+part+" is missing")
	}

	t.Log("without the webhook, delete refuses")
	require.Equal(t, 1, awaitComplaint(c, "would not drain it", "delete", managed).ExitCode)
	require.NoError(t, c.Client.Get(t.Context(), client.ObjectKey{Name: managed}, e2e.NodeNamed(managed)))

	t.Log("without Sundown, only release works")
	c.MustKubectl("delete", "crd", "terminationpolicies.sundown.dev")
	awaitComplaint(c, "this cluster has no Sundown", "status")
	for _, verb := range []string{"status", "plan", "delete", "wait", "cancel"} {
		require.Contains(t, plugin(t, c, 1, verb, managed).Stderr, "this cluster has no Sundown")
	}
	plugin(t, c, 0, "release", managed)
	require.NotContains(t, e2e.Get(c, e2e.NodeNamed(managed)).Labels, v1alpha1.LabelPolicy)
}
