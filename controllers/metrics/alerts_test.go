package metrics_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func TestAlertsFireWhenTheyShouldAndOnlyThen(t *testing.T) {
	// hack/programs cannot install it: conda-forge's prometheus package holds only the server.
	path, err := exec.LookPath("promtool")
	const remedy = "put promtool on PATH; it comes with Prometheus, and in Debian's prometheus package"
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("LEFT OUT: the alerts were not tested; " + remedy)
	}
	require.NoError(t, err, remedy)

	// promtool reads a plain rule file, which is the spec of a PrometheusRule.
	manifest, err := os.ReadFile("../../config/prometheus/rules.yaml")
	require.NoError(t, err)
	var rule struct {
		Spec json.RawMessage `json:"spec"`
	}
	require.NoError(t, yaml.Unmarshal(manifest, &rule))
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata")))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "rules.yaml"), rule.Spec, 0o600))

	for _, args := range [][]string{{"check", "rules", "rules.yaml"}, {"test", "rules", "alerts.yaml"}} {
		promtool := exec.CommandContext(t.Context(), path, args...)
		promtool.Dir = dir
		out, err := promtool.CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
}
