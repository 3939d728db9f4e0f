package metrics_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/sundown-dev/sundown/hack/programs"
)

func TestAlertsFireWhenTheyShouldAndOnlyThen(t *testing.T) {
	if testing.Short() {
		t.Skip("needs promtool, which -short leaves out")
	}
	paths, err := programs.Find(t.Context(), t.Output(), programs.Promtool)
	if err != nil && os.Getenv("CI") != "true" {
		t.Skipf("LEFT OUT: the alerts were not tested: %v", err)
	}
	require.NoError(t, err)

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
		promtool := exec.CommandContext(t.Context(), paths[programs.Promtool], args...)
		promtool.Dir = dir
		out, err := promtool.CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
}
