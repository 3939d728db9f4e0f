package drain

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// Pass is what a drain does at one moment.
type Pass struct {
	Moves    []Move
	Blockers []Blocker
	// WakeAt is when the answer changes even if no event comes; zero if never.
	WakeAt time.Time
}

// Next says what to do now, given the attempts so far.
func (p Plan) Next(now time.Time, attempts Attempts) Pass {
	var pass Pass
	for i := range p.Pods {
		if pod := &p.Pods[i]; pod.Treatment == Evict {
			pass.evict(now, pod, attempts)
		}
	}
	return pass
}

func (pass *Pass) evict(now time.Time, pod *Pod, attempts Attempts) {
	last, tried := attempts[pod.object.UID]
	verdict, stamp := pod.budgets.judge(pod.object), pod.budgets.stamp(pod.object)

	budgetRefused := last.Outcome == RefusedByBudget
	switch {
	case budgetRefused && len(pod.budgets) > 0:
		pass.Blockers = append(pass.Blockers, pod.block(v1alpha1.CauseDisruptionBudget, pod.budgets.explain(pod.object)))
	case last.Outcome == Refused:
		pass.Blockers = append(pass.Blockers, pod.block(v1alpha1.CauseEviction,
			"its eviction was refused, and is being tried again: "+last.Message))
	}
	if last.InFlight || last.Outcome == Accepted {
		return
	}

	due := !tried || !now.Before(last.RetryAt)
	if !due {
		pass.WakeAt = Earliest(pass.WakeAt, last.RetryAt)
	}
	if due || (budgetRefused && verdict != denied && stamp != last.Stamp) {
		move := Move{Pod: types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}, UID: pod.object.UID, Stamp: stamp}
		if verdict == rationed {
			b := pod.budgets[0]
			move.Budget = &Ration{UID: b.UID, ResourceVersion: b.ResourceVersion, Allowed: b.Status.DisruptionsAllowed, Strict: !due}
		}
		pass.Moves = append(pass.Moves, move)
	}
}

// Earliest returns the earlier of two times, of which the zero time means never.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}
