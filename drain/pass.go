package drain

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// Pass is what a drain does at one moment.
type Pass struct {
	Moves []Move
	// BehindSeal are moves that may be made only once the seal holds.
	BehindSeal []Move
	// Wanted are the moves in flight that should still be made. Any other is to be dropped.
	Wanted   []Target
	Blockers []Blocker
	// Unanswered is set while a pod's first eviction has no answer, so that Blockers may be incomplete.
	Unanswered bool
	// Warnings add to the plan's.
	Warnings []string
	// WakeAt is when the answer changes even if no event comes; zero if never.
	WakeAt time.Time
}

// round builds a Pass.
type round struct {
	Pass
	now      time.Time
	plan     Plan
	attempts Attempts
}

// Next says what to do now, given the attempts so far.
func (p Plan) Next(attempts Attempts) Pass {
	r := &round{now: p.now, plan: p, attempts: attempts}
	wave := -1
	for i := range p.Pods {
		pod := &p.Pods[i]
		if !pod.Holds() {
			continue
		}
		if wave < 0 {
			wave = pod.wave()
		}
		overridden := r.meetDeadline(pod)
		switch {
		case pod.Treatment == Terminating:
			r.reached(p.overdueAt(pod.object))
			r.reached(p.stuckAt(pod.object))
			r.block(p.overdue(pod)...)
		case overridden:
		case pod.Treatment == Wait:
			r.block(pod.blockWaiting())
		case pod.wave() == wave:
			r.moveOff(pod)
		}
	}
	r.explainRebuffed()
	return r.Pass
}

func (r *round) moveOff(pod *Pod) {
	if pod.Group == GroupOwn {
		// Other nodes may have left since the preflight.
		if blockers := r.plan.Successor(); len(blockers) > 0 {
			r.block(blockers...)
			return
		}
	}
	if pod.Treatment == Surge && r.surge(pod) {
		r.keep(Target{ActionRoll, pod.object.UID})
	} else {
		r.evict(pod)
	}
}

// keep lets a move that is in flight go on.
func (r *round) keep(target Target) {
	if r.attempts[target].InFlight {
		r.Wanted = append(r.Wanted, target)
	}
}

func (r *round) evict(pod *Pod) {
	last := r.attempts[Target{ActionEvict, pod.object.UID}]
	verdict, stamp := pod.budgets.judge(pod.object), pod.budgets.stamp(pod.object)

	r.Unanswered = r.Unanswered || last.RetryAt.IsZero()
	budgetRefused := last.Outcome == RefusedByBudget
	switch {
	case budgetRefused && len(pod.budgets) > 0:
		r.block(pod.block(v1alpha1.CauseDisruptionBudget, pod.budgets.explain(pod.object)))
	case last.Outcome == Refused || (budgetRefused && stamp == last.Stamp):
		r.block(pod.block(v1alpha1.CauseEviction, "its eviction was refused, and is being tried again; see to whatever refuses it, or set a deadline: "+last.Message))
	}
	if last.InFlight {
		r.keep(Target{ActionEvict, pod.object.UID})
		return
	}

	due := r.reached(last.RetryAt)
	if due || (budgetRefused && verdict != denied && stamp != last.Stamp) {
		move := pod.move(ActionEvict, stamp)
		move.Contested = len(pod.budgets) > 1
		if verdict == rationed {
			b := pod.budgets[0]
			move.Budget = &Ration{Name: b.Name, UID: b.UID, ResourceVersion: b.ResourceVersion, Allowed: b.Status.DisruptionsAllowed, Strict: !due}
		}
		r.send(pod, move)
	}
}

func (p *Pod) move(action Action, stamp string) Move {
	return Move{Target: Target{action, p.object.UID}, Pod: types.NamespacedName{Namespace: p.Namespace, Name: p.Name}, Stamp: stamp}
}

func (r *round) send(pod *Pod, move Move) {
	if pod.ComesBack && pod.Treatment != Terminating {
		r.BehindSeal = append(r.BehindSeal, move)
	} else {
		r.Moves = append(r.Moves, move)
	}
}

func (r *round) block(blockers ...Blocker) { r.Blockers = append(r.Blockers, blockers...) }

func (r *round) warn(warning string) {
	if !slices.Contains(r.Warnings, warning) {
		r.Warnings = append(r.Warnings, warning)
	}
}

// reached reports whether t has come, and if not asks to be woken then.
func (r *round) reached(t time.Time) bool {
	if r.now.Before(t) {
		r.WakeAt = Earliest(r.WakeAt, t)
		return false
	}
	return true
}

// Earliest returns the earlier of two times, of which the zero time means never.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}
