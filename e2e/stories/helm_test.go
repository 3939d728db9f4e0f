package stories_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
	"github.com/sundown-dev/sundown/internal/webhookpath"
)

var shippedChart = e2e.RepoPath("charts/sundown")

// renderHooks writes what helm template prints for the uninstall to a file.
func renderHooks(t *testing.T, args ...string) string {
	t.Helper()
	rendered, err := renderChart(t, append(args, "-n", v1alpha1.DefaultNamespace, "--show-only", "templates/uninstall.yaml")...)
	require.NoError(t, err, rendered)
	file := filepath.Join(t.TempDir(), "hooks.yaml")
	require.NoError(t, os.WriteFile(file, []byte(rendered), 0o600))
	return file
}

func requireJobRemovesNothing(t *testing.T, c *e2e.ExclusiveCluster, node string) {
	t.Helper()
	output := c.RunJob()
	c.MustKubectl("get", "terminationpolicy", c.Name)
	require.Contains(t, e2e.Get(c.Cluster, e2e.NodeNamed(node)).Labels, v1alpha1.LabelPolicy)
	require.Contains(t, output, "nothing was removed")
}

func TestApplyingTheRenderedChartUninstallsNothing(t *testing.T) {
	c := e2e.Exclusive(t)
	node, hooks, next := c.Node(), renderHooks(t), renderHooks(t, "--set", "image.tag=next")
	remove := func() { c.MustKubectl("delete", "--ignore-not-found", "-f", hooks, "-f", next) }
	t.Cleanup(remove)

	for _, verb := range [][]string{
		{"create"}, {"apply", "--server-side", "--field-manager=argocd-controller"}, {"apply", "--server-side", "--field-manager=helm"}, {"apply"},
	} {
		remove()
		c.MustKubectl(append(verb, "-f", hooks)...)
		requireJobRemovesNothing(t, c, node)
	}

	t.Log("the next version applies too, although a Job's pod cannot be changed")
	c.MustKubectl("apply", "-f", next)
	requireJobRemovesNothing(t, c, node)
}

func TestAValueLeavesTheUninstallJobOut(t *testing.T) {
	t.Parallel()
	without, err := renderChart(t, "--set", "uninstall.enabled=false")
	require.NoError(t, err, without)
	noHooks, err := renderChart(t, "--no-hooks")
	require.NoError(t, err, noHooks)

	require.ElementsMatch(t, slices.Collect(maps.Keys(parseManifests(t, noHooks))), slices.Collect(maps.Keys(parseManifests(t, without))))
	require.NotContains(t, without, "sundown-uninstall")
}

func TestHelmUpgradesRollsBackAndUninstalls(t *testing.T) {
	c := e2e.Exclusive(t)
	release := c.Release()
	node := c.Node()
	c.InstallChart(release.Chart)
	old, oldPod := c.StartRelease(release, stopsGently), standIn(c.Cluster)
	awaitConversion(t, c.Cluster, node)
	requireAllConverted := c.KeepDeleting(node)

	t.Log("an upgrade with the release's values leaves its replicas their path")
	c.Helm("upgrade", "sundown", shippedChart, "--reuse-values")
	require.Equal(t, webhookpath.Fixed, c.WebhookPath())
	current := c.StartController()
	require.NoError(t, old.Stop())
	require.NoError(t, c.Client.Delete(t.Context(), oldPod))
	secret := c.AwaitSecretPath("")

	t.Log("the next upgrade keeps the secret path")
	c.Helm("upgrade", "sundown", shippedChart, "--reset-values")
	require.Equal(t, secret, c.WebhookPath())
	requirePortClosed(t, c.Cluster, current.WebhookURL, node)

	t.Log("a rollback brings the fixed one back")
	c.Helm("rollback", "sundown", "1")
	awaitInLog(c.Cluster, current.Log, "lacks the label")
	require.Equal(t, webhookpath.Fixed, c.WebhookPath())
	c.Helm("upgrade", "sundown", shippedChart)
	c.AwaitSecretPath(secret)
	requireAllConverted()

	t.Log("rendered hooks remove nothing beside a real release either")
	hooks := renderHooks(t)
	t.Cleanup(func() { c.MustKubectl("delete", "--ignore-not-found", "-f", hooks) })
	c.MustKubectl("apply", "-f", hooks)
	requireJobRemovesNothing(t, c, node)

	t.Log("helm uninstall releases the nodes")
	requireUninstalled := c.StartHelm("uninstall", "sundown", "--timeout=90s")
	require.Contains(t, c.RunJob(), "policy "+c.Name+" deleted")
	requireUninstalled()
	current.Kill() // its service account has gone
	require.NotContains(t, c.MustKubectl("get", "node", node, "-o", "yaml"), "sundown.dev")
	require.NoError(t, c.Client.Delete(t.Context(), e2e.NodeNamed(node), client.DryRunAll))
}
