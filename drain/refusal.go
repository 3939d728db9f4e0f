package drain

import (
	"cmp"
	"fmt"
	"time"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

const (
	// slowAfter is how long a request may go without a clear answer before it is a blocker.
	slowAfter = 5 * time.Second
	// backlogAfter is the same for Sundown's own queue and cache, which fall behind in any large burst.
	backlogAfter = 15 * time.Second
)

var requestNames = map[Action]string{ActionEvict: "eviction", ActionDelete: "deletion", ActionRoll: "Deployment's update"}

// explainEviction says why the pod's eviction has not worked yet.
func (r *round) explainEviction(pod *Pod) {
	last := r.attempts[Target{ActionEvict, pod.object.UID}]
	block := func(why string) { r.block(pod.block(v1alpha1.CauseEviction, why)) }
	byBudget := last.Outcome == RefusedByBudget
	switch {
	case byBudget && len(pod.budgets) > 0 && !r.hangsElseWake(last):
		r.block(pod.block(v1alpha1.CauseDisruptionBudget, pod.budgets.explain(pod.object)))
	case last.Outcome == Refused, byBudget && len(pod.budgets) == 0 && pod.budgets.cacheKey(pod.object) == last.Stamp:
		block("its eviction was refused, and is being tried again; fix whatever refuses it, or set a deadline: " + last.Message)
	case last.NamespaceTerminating:
		block(fmt.Sprintf("namespace %s is terminating, so the pod cannot be evicted, and Kubernetes has not deleted it yet; "+
			"if that persists, check the namespace's conditions, delete the pod or set a deadline", pod.Namespace))
	case last.Outcome == Accepted:
		if last.InFlight || (!last.Sent.IsZero() && r.dueElseWake(last.Sent.Add(backlogAfter))) {
			block("its eviction was accepted, but the pod is not terminating; check the mutating webhooks on pods/eviction, or set a deadline")
		}
	default:
		r.explainDelay(pod, Target{ActionEvict, pod.object.UID}, v1alpha1.CauseEviction)
	}
}

// explainDelay adds a blocker for a request that has been neither accepted nor refused for too long.
func (r *round) explainDelay(pod *Pod, target Target, cause v1alpha1.Cause) {
	last, request := r.attempts[target], requestNames[target.Action]
	var why string
	switch {
	case last.Outcome == Unknown && last.Message != "" && r.dueElseWake(last.Since.Add(slowAfter)):
		why = "the API server keeps deferring its " + request + ", which is being tried again; check API Priority and Fairness, and the webhooks: " + last.Message
	case r.hangsElseWake(last):
		why = "the API server has not answered its " + request + "; check the admission webhooks that see it"
	case last.InFlight && !last.Queued.IsZero() && r.dueElseWake(last.Queued.Add(backlogAfter)):
		why = "its " + request + " waits behind those of other pods; if that persists, check for a slow admission webhook"
	default:
		return
	}
	r.block(pod.block(cause, why))
}

func (r *round) hangsElseWake(last Attempt) bool {
	return last.InFlight && r.sentAgoElseWake(last, slowAfter)
}

// sentAgoElseWake reports whether the request went out at least that long ago. If not, it asks for a pass when that could be so.
func (r *round) sentAgoElseWake(last Attempt, ago time.Duration) bool {
	return r.dueElseWake(cmp.Or(last.Sent, r.now).Add(ago))
}
