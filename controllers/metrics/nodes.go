package metrics

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

var (
	leaderDesc = prometheus.NewDesc("sundown_leader", "1 on the replica that leads, else 0.", nil, nil)
	nodesDesc  = prometheus.NewDesc("sundown_nodes", "Managed nodes.", []string{"policy", "phase", "blocked_by"}, nil)
	oldestDesc = prometheus.NewDesc("sundown_oldest_node_seconds", "The longest that one of these nodes has been in its phase.",
		[]string{"policy", "phase", "blocked_by"}, nil)
	leavingDesc = prometheus.NewDesc("sundown_leaving_nodes", "Nodes that are terminable or later, by the reason for their removal.", []string{"policy", "phase", "reason"}, nil)
)

// scrapeTimeout is for a cache that has not filled yet.
const scrapeTimeout = 5 * time.Second

// Nodes counts the nodes in the cache at each scrape. Only the leader does, so that sums across replicas are right.
type Nodes struct {
	Cached client.Reader
	// Elected is closed once this replica leads.
	Elected <-chan struct{}
}

// Describe implements prometheus.Collector.
func (n Nodes) Describe(descs chan<- *prometheus.Desc) {
	descs <- leaderDesc
	descs <- nodesDesc
	descs <- oldestDesc
	descs <- leavingDesc
}

// Collect implements prometheus.Collector.
func (n Nodes) Collect(out chan<- prometheus.Metric) {
	select {
	case <-n.Elected:
		out <- gauge(leaderDesc, 1)
	default:
		out <- gauge(leaderDesc, 0)
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	var nodes corev1.NodeList // only read, so a scrape need not copy every node
	if err := n.Cached.List(ctx, &nodes, client.HasLabels{v1alpha1.LabelPolicy}, client.UnsafeDisableDeepCopy); err != nil {
		out <- prometheus.NewInvalidMetric(nodesDesc, err)
		return
	}

	counts, leaving, oldest := map[[3]string]float64{}, map[[3]string]float64{}, map[[3]string]float64{}
	for i := range nodes.Items {
		node := &nodes.Items[i]
		phase, cause := v1alpha1.PhaseOf(node), v1alpha1.BlockedBy(node)
		if !slices.Contains(v1alpha1.Causes(), cause) {
			cause = "none"
		}
		labels := [3]string{node.Labels[v1alpha1.LabelPolicy], cmp.Or(string(phase), "in_service"), string(cause)}
		counts[labels]++
		if phase.Leaving() {
			leaving[[3]string{labels[0], labels[1], string(v1alpha1.ReasonOf(node))}]++
		}
		// A node that is kept drained is not stuck, and the alert for that goes by this age.
		if state, _ := v1alpha1.ReadState(node); state.Phase == phase && !state.Since.IsZero() && !state.KeptDrained() {
			oldest[labels] = max(oldest[labels], time.Since(state.Since).Seconds())
		}
	}
	for labels, count := range counts {
		out <- gauge(nodesDesc, count, labels[:]...)
	}
	for labels, count := range leaving {
		out <- gauge(leavingDesc, count, labels[:]...)
	}
	for labels, seconds := range oldest {
		out <- gauge(oldestDesc, seconds, labels[:]...)
	}
}

func gauge(desc *prometheus.Desc, value float64, labels ...string) prometheus.Metric {
	metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	if err != nil {
		return prometheus.NewInvalidMetric(desc, err)
	}
	return metric
}
