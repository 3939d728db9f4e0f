package metrics

import (
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// Result is how a request ended.
type Result string

// The results. Each metric's help names those that it uses.
const (
	Accepted        Result = "accepted"
	RefusedByBudget Result = "budget"
	Refused         Result = "refused"
	Transient       Result = "transient"
	OK              Result = "ok"
	Error           Result = "error"
	Converted       Result = "converted"
	Held            Result = "held"
	Allowed         Result = "allowed"
	DryRun          Result = "dry_run"
)

var (
	phaseDuration = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "sundown_phase_duration_seconds", Help: "Time that nodes spent in a phase, counted when they leave it.",
		Buckets: []float64{0.1, 0.5, 1, 5, 15, 60, 300, 900, 3600, 4 * 3600, 24 * 3600},
	}, []string{"policy", "phase"})
	transitions = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "sundown_transitions_total", Help: "Changes of phase, by the state machine's event.",
	}, []string{"policy", "event"})
	removalSteps = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "sundown_removal_transitions_total", Help: "Changes of phase from a removal's start to its end, by its reason and the state machine's event.",
	}, []string{"policy", "reason", "event"})
	evictions = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "sundown_evictions_total", Help: "Attempts to move a pod (evict, delete, roll), by result: accepted, budget, refused, transient.",
	}, []string{"action", "result"})
	admissions = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "sundown_admission_decisions_total", Help: "The webhook's answers, by result: converted, held, allowed, dry_run, error.",
	}, []string{"result"})
	providerCalls = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "sundown_provider_calls_total", Help: "Calls to a provider (check, terminate, status), by result: ok, refused, error.",
	}, []string{"provider", "call", "result"})
)

// Register adds the metrics that every replica reports.
func Register(registry prometheus.Registerer) error {
	var errs []error
	for _, collector := range []prometheus.Collector{phaseDuration, transitions, removalSteps, evictions, admissions, providerCalls} {
		errs = append(errs, registry.Register(collector))
	}
	// Start each series at 0: Prometheus sees no increase in one that first appears at 1.
	for _, result := range []Result{Converted, Held, Allowed, DryRun, Error} {
		admissions.WithLabelValues(string(result))
	}
	return errors.Join(errs...)
}

// CountTransition counts a change of phase, and the time spent in the old one.
func CountTransition[Event ~string](policy string, event Event, from v1alpha1.Phase, spent time.Duration) {
	transitions.WithLabelValues(policy, string(event)).Inc()
	if from != v1alpha1.PhaseInService {
		phaseDuration.WithLabelValues(policy, string(from)).Observe(spent.Seconds())
	}
}

// CountRemovalStep counts a change of phase that is part of a removal.
func CountRemovalStep[Event ~string](policy string, reason v1alpha1.Reason, event Event) {
	removalSteps.WithLabelValues(policy, string(reason), string(event)).Inc()
}

// CountMove counts an attempt to move a pod.
func CountMove[Action ~string](action Action, result Result) {
	evictions.WithLabelValues(string(action), string(result)).Inc()
}

// CountAdmission counts an answer of the webhook.
func CountAdmission(result Result) { admissions.WithLabelValues(string(result)).Inc() }

// CountProviderCall counts a call to a provider.
func CountProviderCall[Call ~string](provider v1alpha1.ProviderName, call Call, result Result) {
	providerCalls.WithLabelValues(string(provider), string(call), string(result)).Inc()
}
