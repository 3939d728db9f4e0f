package drain

import (
	"fmt"
	"time"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

const (
	// slowAfter is how long a request may go without a clear answer before it is a blocker.
	slowAfter = 5 * time.Second
	// backlogAfter is the same for Sundown's own queue and cache, which fall behind in any large burst.
	backlogAfter = 10 * time.Second
)

var requestNames = map[Action]string{ActionEvict: "eviction", ActionDelete: "deletion", ActionRoll: "Deployment's update"}

// explainEviction says why the pod's eviction has not worked yet.
func (r *round) explainEviction(pod *Pod) {
	last := r.attempts[Target{ActionEvict, pod.object.UID}]
	block := func(why string) { r.block(pod.block(v1alpha1.CauseEviction, why)) }
	byBudget := last.Outcome == RefusedByBudget
	switch {
	case byBudget && len(pod.budgets) > 0 && !r.hangs(last):
		r.block(pod.block(v1alpha1.CauseDisruptionBudget, pod.budgets.explain(pod.object)))
	case last.Outcome == Refused, byBudget && len(pod.budgets) == 0 && pod.budgets.stamp(pod.object) == last.Stamp:
		block("its eviction was refused, and is being tried again; see to whatever refuses it, or set a deadline: " + last.Message)
	case last.NamespaceTerminating:
		block(fmt.Sprintf("namespace %s is terminating, so the pod cannot be evicted, and Kubernetes has yet to delete it; "+
			"if that lasts, check the namespace's conditions, delete the pod or set a deadline", pod.Namespace))
	case last.Outcome == Accepted:
		if last.InFlight || (!last.Sent.IsZero() && r.reached(last.Sent.Add(backlogAfter))) {
			block("its eviction was accepted, but the pod is not terminating; check the mutating webhooks on pods/eviction, or set a deadline")
		}
	default:
		r.explainDelay(pod, Target{ActionEvict, pod.object.UID}, v1alpha1.CauseEviction)
	}
}

// explainDelay says why a request that nobody has refused has not been accepted either, once that has lasted.
func (r *round) explainDelay(pod *Pod, target Target, cause v1alpha1.Cause) {
	last, request := r.attempts[target], requestNames[target.Action]
	var why string
	switch {
	case last.Outcome == Unknown && last.Message != "" && r.reached(last.Since.Add(slowAfter)):
		why = "the API server keeps putting off its " + request + ", which is being tried again; check API Priority and Fairness, and the webhooks: " + last.Message
	case r.hangs(last):
		why = "the API server has not answered its " + request + "; check the admission webhooks that see it"
	case last.InFlight && !last.Queued.IsZero() && r.reached(last.Queued.Add(backlogAfter)):
		why = "its " + request + " waits behind those of other pods; if that lasts, check for a slow admission webhook"
	default:
		return
	}
	r.block(pod.block(cause, why))
}

func (r *round) hangs(last Attempt) bool { return last.InFlight && r.sentAgo(last, slowAfter) }

// sentAgo reports whether the request went out at least so long ago, and if not asks to be woken when it may have.
func (r *round) sentAgo(last Attempt, ago time.Duration) bool {
	if last.Sent.IsZero() {
		return r.reached(r.now.Add(ago))
	}
	return r.reached(last.Sent.Add(ago))
}
