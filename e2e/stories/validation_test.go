package stories_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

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
		{`drain: {volumeTimeout: 1w}`, "spec.drain.volumeTimeout", "15m"},
		{`drain: {loadBalancerDelay: "30"}`, "spec.drain.loadBalancerDelay", "90s"},
		{`drain: {barePods: Keep}`, "spec.drain.barePods", `"Block"`},
		{`drain: {daemonPods: stop}`, "spec.drain.daemonPods", `"Stop"`},
		{`onDelete: hold`, "spec.onDelete", `"Hold"`},
		{`provider: aws`, "spec.provider", `"AWS"`},
		{`afterDelete: Keep`, "spec.afterDelete", `"Shrink"`},
		{`waitForRoom: "yes"`, "spec.waitForRoom", "boolean"},
		{`underutilized: {belowPercent: 101}`, "spec.underutilized.belowPercent", "0 to 100"},
		{`underutilized: {belowPercent: -1}`, "spec.underutilized.belowPercent", "0 to 100"},
		{`underutilized: {belowPercent: 50%}`, "spec.underutilized.belowPercent", "integer"},
		{`underutilized: {terminateAfter: 1.5d}`, "spec.underutilized.terminateAfter", "15m"},
		{`underutilized: {terminateEmptyAfter: -1m}`, "spec.underutilized.terminateEmptyAfter", "15m"},
		{`underutilized: {minNodeAge: young}`, "spec.underutilized.minNodeAge", "15m"},
		{`underutilized: {minNodes: -1}`, "spec.underutilized.minNodes", "such as 1"},
		{`underutilized: {giveUpAfter: 0s}`, "spec.underutilized.giveUpAfter", "at least 1s"},
		{`underutilized: {windows: [{days: [Sat, Caturday]}]}`, "spec.underutilized.windows[0].days[1]", "Sat or Saturday"},
		{`underutilized: {windows: [{days: [Mon-Fri]}]}`, "spec.underutilized.windows[0].days[0]", "one day"},
		{`underutilized: {windows: [{start: 9am}]}`, "spec.underutilized.windows[0].start", "9:00"},
		{`underutilized: {windows: [{start: "9:60"}]}`, "spec.underutilized.windows[0].start", "9:00"},
		{`underutilized: {windows: [{}, {end: "24:01"}]}`, "spec.underutilized.windows[1].end", "22:30"},
		{`underutilized: {giveUpAfter: 0d}`, "spec.underutilized.giveUpAfter", "at least 1s"},
		{`maxUnhealthy: 120%`, "spec.maxUnhealthy", "20%"},
		{`triggers: [{name: a, action: Drain}]`, "spec.triggers[0]", "at least one of olderThan"},
		{`triggers: [{name: a, action: Drain, selector: {}}]`, "spec.triggers[0].selector", "would match every node"},
		{`triggers: [{name: a, action: Drain, olderThan: 1d}, {name: a, action: Drain, olderThan: 2d}]`, "spec.triggers[1]", "Duplicate"},
		{`triggers: [{name: maintenance, action: Drain, olderThan: 1d}]`, "spec.triggers[0].name", "reserved"},
		{`triggers: [{name: Old Nodes, action: Drain, olderThan: 1d}]`, "spec.triggers[0].name", "kernel-deadlock"},
		{`triggers: [{name: a, olderThan: 30d}]`, "spec", "provider None cannot terminate"},
		{`provider: AWS, triggers: [{name: a, taint: spot, urgent: true}]`, "spec.triggers[0]", "urgent needs action: Drain"},
		{`triggers: [{name: a, action: Drain, urgent: true, olderThan: 1d}]`, "spec.triggers[0]", "urgent needs a taint"},
		{`triggers: [{name: a, action: Drain, urgent: true, condition: {type: Ready, status: Unknown}}]`, "spec.triggers[0]", "outage"},
		{`triggers: [{name: a, action: Drain, urgent: true, taint: node.kubernetes.io/unreachable}]`, "spec.triggers[0]", "outage"},
		{`triggers: [{name: a, action: Drain, condition: {type: Ready, status: "True"}}]`, "spec.triggers[0].condition", "healthy node"},
		{`triggers: [{name: a, action: Drain, condition: {type: KernelDeadlock}}]`, "spec.triggers[0].condition.status", "Required"},
		{`triggers: [{name: a, action: Drain, condition: {type: KernelDeadlock, status: True}}]`, "spec.triggers[0].condition.status", "string"},
		{`triggers: [{name: a, action: Drain, taint: "spot=true:NoSchedule"}]`, "spec.triggers[0].taint", "no value or effect"},
		{`triggers: [{name: a, action: Drain, taint: node.kubernetes.io/unschedulable}]`, "spec.triggers[0].taint", "set by a drain"},
		{`triggers: [{name: a, action: Drain, selector: {matchExpressions: [{key: sundown.dev/phase, operator: DoesNotExist}]}}]`, "spec.triggers[0].selector", "that a drain sets"},
		{`triggers: [{name: a, action: Drain, olderThan: 1 month}]`, "spec.triggers[0].olderThan", "30d"},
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
		`provider: AWS, afterDelete: Shrink, waitForRoom: true, underutilized: {belowPercent: 100, giveUpAfter: 1s}`,
		`provider: HTTP, underutilized: {belowPercent: 0, minNodes: 0, minNodeAge: 0s, terminateAfter: 0s, terminateEmptyAfter: null}`,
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
	assert.Equal(t, v1alpha1.ProviderNone, policy.Spec.Provider)
	assert.Equal(t, v1alpha1.AfterDeleteReplace, policy.Spec.AfterDelete)
	assert.False(t, policy.Spec.WaitForRoom)
	assert.Nil(t, policy.Spec.Underutilized)
	assert.Equal(t, "10%", policy.Spec.MaxConcurrent.String())
	assert.Equal(t, v1alpha1.DrainSpec{
		StuckAfter: "1m", VolumeTimeout: "5m", LoadBalancerDelay: "0s", BarePods: v1alpha1.BarePodsEvict, DaemonPods: v1alpha1.DaemonPodsStay,
	}, policy.Spec.Drain)
}

// admittedUnderutilized returns the block as the API server would store it.
func admittedUnderutilized(t *testing.T, c *e2e.Cluster, block string) *v1alpha1.UnderutilizedSpec {
	t.Helper()
	result := dryApplyPolicy(t, c, c.Name+"-idle", "spec: {underutilized: "+block+"}")
	require.Zero(t, result.ExitCode, result.Stderr)
	var policy v1alpha1.TerminationPolicy
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &policy))
	require.NotNil(t, policy.Spec.Underutilized)
	return policy.Spec.Underutilized
}

func TestAnEmptyUnderutilizedBlockGetsDefaultsThatOnlyMark(t *testing.T) {
	spec := admittedUnderutilized(t, e2e.New(t), "{}")

	assert.Equal(t, &v1alpha1.UnderutilizedSpec{
		BelowPercent: new(int32(50)), MinNodeAge: "5m", MinNodes: new(int32(1)), GiveUpAfter: "15m",
	}, spec)
	assert.False(t, spec.Removes())
}

func TestAWindowIsAcceptedAndUnderstoodAsPeopleWriteIt(t *testing.T) {
	c := e2e.New(t)
	friday := time.Date(2030, time.January, 4, 12, 0, 0, 0, time.UTC)
	saturdayAtNine := friday.Add(21 * time.Hour)
	for _, window := range []string{
		`{days: [sat], start: 9:00}`,
		`{days: [Saturday], start: "9:00", end: "24:00"}`,
		`{days: [SAT, Sun], start: "10:00", end: "06:00", timeZone: Europe/Berlin}`,
	} {
		schedule, err := admittedUnderutilized(t, c, "{windows: ["+window+"]}").Schedule()
		require.NoError(t, err, window)
		assert.Equal(t, saturdayAtNine, schedule.NextOpen(friday), window)
	}
}
