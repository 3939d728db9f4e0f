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
	brakeDesc     = prometheus.NewDesc("sundown_brake", "1 while maxUnhealthy keeps the policy's triggers and scale-down from starting, else 0.", []string{"policy"}, nil)
	matchingDesc  = prometheus.NewDesc("sundown_trigger_matching_nodes", "Nodes that match a trigger.", []string{"policy", "trigger"}, nil)
)

// Rolls reports what the policies' statuses say of rolls, triggers and the brake, at each scrape. Like Nodes, it reports only on the leader.
type Rolls struct {
	Cached client.Reader
	// Elected is closed once this replica leads.
	Elected <-chan struct{}
}

// Describe implements prometheus.Collector.
func (r Rolls) Describe(descs chan<- *prometheus.Desc) {
	descs <- owedDesc
	descs <- owedSinceDesc
	descs <- brakeDesc
	descs <- matchingDesc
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
		braked := 0.0
		if policies.Items[i].Status.Brake != nil {
			braked = 1
		}
		out <- gauge(brakeDesc, braked, name)
		for _, trigger := range policies.Items[i].Status.Triggers {
			out <- gauge(matchingDesc, float64(trigger.Matching), name, trigger.Name)
		}
	}
}
