package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

var (
	owedDesc      = prometheus.NewDesc("sundown_replacements_owed", "Nodes that a roll has removed, and that have no replacement yet.", []string{"policy"}, nil)
	owedSinceDesc = prometheus.NewDesc("sundown_oldest_replacement_owed_seconds", "The longest that one of these has had none.", []string{"policy"}, nil)
)

// Rolls reads the policies in the cache at each scrape. Like Nodes, it reports only on the leader.
type Rolls struct {
	Cached client.Reader
	// Elected is closed once this replica leads.
	Elected <-chan struct{}
}

// Describe implements prometheus.Collector.
func (r Rolls) Describe(descs chan<- *prometheus.Desc) {
	descs <- owedDesc
	descs <- owedSinceDesc
}

// Collect implements prometheus.Collector.
func (r Rolls) Collect(out chan<- prometheus.Metric) {
	select {
	case <-r.Elected:
	default:
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	var policies v1alpha1.TerminationPolicyList
	if err := r.Cached.List(ctx, &policies); err != nil {
		out <- prometheus.NewInvalidMetric(owedDesc, err)
		return
	}
	for i := range policies.Items {
		name, roll := policies.Items[i].Name, ptr.Deref(policies.Items[i].Status.Roll, v1alpha1.Roll{})
		if out <- gauge(owedDesc, float64(roll.Owed), name); roll.OwedSince != nil {
			out <- gauge(owedSinceDesc, time.Since(roll.OwedSince.Time).Seconds(), name)
		}
	}
}
