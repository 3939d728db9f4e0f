package stories_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	dto "github.com/prometheus/client_model/go"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

func TestMetricsFollowARemovalAndNameNoNodeOrPod(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	pod := c.BlockedPod(node)
	policy := "policy=" + c.Name
	awaitSeries(c, 1, "sundown_nodes", policy, "phase=in_service", "blocked_by=none")
	before := c.Scrape()

	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget)
	awaitSeries(c, 1, "sundown_nodes", policy, "phase=draining", "blocked_by=DisruptionBudget")
	blocked := c.Scrape()
	require.InDelta(t, 1, sumSeries(blocked["sundown_nodes"], policy), 0)
	require.InDelta(t, 1, sumSeries(blocked["sundown_leader"]), 0)
	require.Positive(t, sumSeries(blocked["sundown_oldest_node_seconds"], policy, "phase=draining", "blocked_by=DisruptionBudget"))

	c.Unblock(pod)
	c.AwaitGone(node)
	awaitSeries(c, 0, "sundown_nodes", policy)
	for _, phase := range []string{"terminable", "draining", "drained"} {
		awaitSeries(c, 1, "sundown_phase_duration_seconds", policy, "phase="+phase)
	}
	for _, event := range []string{"request", "admit", "finish", "terminate"} {
		awaitSeries(c, 1, "sundown_transitions_total", policy, "event="+event)
	}
	after := c.Scrape()
	for name, labels := range map[string][]string{
		"sundown_admission_decisions_total": {"result=converted"},
		"sundown_evictions_total":           {"action=evict", "result=accepted"},
		"sundown_provider_calls_total":      {"provider=None", "call=terminate", "result=ok"},
	} {
		require.Greater(t, sumSeries(after[name], labels...), sumSeries(before[name], labels...), name)
	}

	for _, scrape := range []map[string]*dto.MetricFamily{blocked, after} {
		for name, family := range scrape {
			for _, series := range family.GetMetric() {
				labels := strings.Join(seriesLabels(series), ",")
				require.NotContains(t, labels, node, name)
				require.NotContains(t, labels, pod.Name, name)
			}
		}
	}
}

// Some metrics are served only while there is something to count, so this has a trigger, a blocked node and a replacement that is owed.
func TestTheAlertsTheDashboardAndTheDocsNameOnlyMetricsThatAreServed(t *testing.T) {
	c := e2e.New(t, e2e.Terminating, withTrigger(kernelTrigger), waitsForReplacement(true))
	node, policy := c.Node(), "policy="+c.Name
	pod := c.BlockedPod(node)
	reportCondition(t, c, node, deadlock, corev1.ConditionTrue)
	awaitSeries(c, 1, "sundown_trigger_matching_nodes", policy)
	c.Delete(node)
	awaitSeries(c, 1, "sundown_nodes", policy, "phase=draining", "blocked_by=DisruptionBudget")
	blocked := c.Scrape()
	c.Unblock(pod)
	c.AwaitGone(node)
	awaitSeries(c, 1, "sundown_replacements_owed", policy)
	after := c.Scrape()

	for _, file := range []string{e2e.RepoPath("config/prometheus/rules.yaml"), e2e.RepoPath("config/grafana/dashboard.json"), e2e.RepoPath("docs/reference/metrics.md")} {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		names := regexp.MustCompile(`sundown_\w+`).FindAllString(string(text), -1)
		require.NotEmpty(t, names)
		for _, name := range names {
			require.True(t, blocked[name] != nil || after[name] != nil, "%s names %s, which is not served", file, name)
		}
	}
}

func awaitSeries(c *e2e.Cluster, want float64, name string, labels ...string) {
	c.Poll(fmt.Sprintf("%s%v is %v", name, labels, want), func() error {
		if got := sumSeries(c.Scrape()[name], labels...); got != want {
			return fmt.Errorf("the value %v", got)
		}
		return nil
	})
}

// sumSeries adds up the series that have all of the labels. A histogram counts by its number of samples.
func sumSeries(family *dto.MetricFamily, labels ...string) (sum float64) {
	for _, series := range family.GetMetric() {
		has := seriesLabels(series)
		if !slices.ContainsFunc(labels, func(label string) bool { return !slices.Contains(has, label) }) {
			sum += series.GetGauge().GetValue() + series.GetCounter().GetValue() + float64(series.GetHistogram().GetSampleCount())
		}
	}
	return sum
}

func seriesLabels(series *dto.Metric) (labels []string) {
	for _, label := range series.GetLabel() {
		labels = append(labels, label.GetName()+"="+label.GetValue())
	}
	return labels
}
