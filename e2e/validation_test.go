package e2e_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

// dryApplyPolicy stores nothing, since a policy without a selector would take every test's nodes.
func dryApplyPolicy(t *testing.T, c *e2e.Cluster, name, body string) e2e.Result {
	t.Helper()
	file := filepath.Join(t.TempDir(), "policy.yaml")
	manifest := fmt.Appendf(nil, "apiVersion: sundown.dev/v1alpha1\nkind: TerminationPolicy\nmetadata: {name: %s}\n%s\n", name, body)
	require.NoError(t, os.WriteFile(file, manifest, 0o600))
	return c.Kubectl("apply", "--dry-run=server", "-o", "json", "-f", file)
}

func TestAMistakeInAPolicyIsRefusedWithItsFieldAndAValidValue(t *testing.T) {
	c := e2e.New(t)
	for _, mistake := range []struct{ spec, field, valid string }{
		{`drain: {deadline: -5m}`, "spec.drain.deadline", "15m"},
		{`drain: {stuckAfter: soon}`, "spec.drain.stuckAfter", "15m"},
		{`drain: {volumeTimeout: 1d}`, "spec.drain.volumeTimeout", "15m"},
		{`drain: {loadBalancerDelay: "30"}`, "spec.drain.loadBalancerDelay", "90s"},
		{`drain: {barePods: Keep}`, "spec.drain.barePods", `"Block"`},
		{`onDelete: hold`, "spec.onDelete", `"Hold"`},
		{`maxConcurrent: 150%`, "spec.maxConcurrent", "10%"},
		{`maxConcurrent: -1`, "spec.maxConcurrent", "such as 3"},
		{`maxConcurrent: "3"`, "spec.maxConcurrent", "without quotes"},
		{`nodeSelector: {matchLabels: {"a b": c}}`, "spec.nodeSelector.matchLabels", "example.com/pool"},
		{`nodeSelector: {matchLabels: {pool: "a,b"}}`, "spec.nodeSelector.matchLabels", "batch-1"},
		{`nodeSelector: {matchExpressions: [{key: pool, operator: In}]}`, "spec.nodeSelector.matchExpressions[0]", "values: [batch]"},
		{`nodeSelector: {matchExpressions: [{key: pool, operator: Is}]}`, "matchExpressions[0].operator", `"NotIn"`},
		{`nodeSelector: {matchExpressions: [{key: /, operator: Exists}]}`, "matchExpressions[0].key", "example.com/pool"},
	} {
		result := dryApplyPolicy(t, c, c.Name+"-bad", "spec: {"+mistake.spec+"}")
		assert.Equal(t, 1, result.ExitCode, mistake.spec)
		assert.Contains(t, result.Stderr, mistake.field)
		assert.Contains(t, result.Stderr, mistake.valid)
	}
}

func TestAPolicysNameHasToFitInALabel(t *testing.T) {
	c := e2e.New(t)
	require.Zero(t, dryApplyPolicy(t, c, strings.Repeat("a", 63), "").ExitCode)

	refusal := dryApplyPolicy(t, c, strings.Repeat("a", 64), "").Stderr
	require.Contains(t, refusal, "metadata.name must have at most 63 characters")
	require.Contains(t, refusal, "for example: workers")
}

func TestValuesAtTheEdgesAreAccepted(t *testing.T) {
	c := e2e.New(t)
	for _, spec := range []string{
		`maxConcurrent: 0, drain: {deadline: 1h30m, stuckAfter: 0s, volumeTimeout: 1.5m, loadBalancerDelay: 500ms}`,
		`maxConcurrent: 100%, priority: -1, drain: {deadline: null}, nodeSelector: {matchLabels: {example.com/pool: ""}}`,
	} {
		assert.Zero(t, dryApplyPolicy(t, c, c.Name+"-good", "spec: {"+spec+"}").ExitCode, spec)
	}
}

func TestAPolicyWithNoSpecGetsTheDefaults(t *testing.T) {
	c := e2e.New(t)
	var policy v1alpha1.TerminationPolicy
	require.NoError(t, json.Unmarshal([]byte(dryApplyPolicy(t, c, c.Name+"-empty", "").Stdout), &policy))

	assert.Empty(t, policy.Spec.NodeSelector)
	assert.Zero(t, policy.Spec.Priority)
	assert.Equal(t, v1alpha1.OnDeleteConvert, policy.Spec.OnDelete)
	assert.Equal(t, "10%", policy.Spec.MaxConcurrent.String())
	assert.Equal(t, v1alpha1.DrainSpec{
		StuckAfter: "1m", VolumeTimeout: "5m", LoadBalancerDelay: "0s", BarePods: v1alpha1.BarePodsEvict,
	}, policy.Spec.Drain)
}
