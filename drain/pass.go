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
	// Enforcing is set once the deadline overrides a pod's budget, marker or turn, or shortens a grace that has begun.
	Enforcing bool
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
	order := newOrder()
	for i := range p.Pods {
		pod := &p.Pods[i]
		if !pod.Holds() {
			continue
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
			r.withdrawSurge(pod)
		case order.allows(pod):
			r.moveOff(pod)
		}
		order.note(pod, r.holdsUpLaterWaves(pod))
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
	if explained := len(r.Blockers); pod.Treatment == Surge && r.surge(pod) {
		roll := pod.move(ActionRoll, "")
		r.keep(roll)
		if len(r.Blockers) == explained {
			r.explainDelay(pod, roll.Target, v1alpha1.CauseSurge)
		}
	} else {
		r.explainEviction(pod)
		r.evict(pod)
	}
}

// keep lets the move go on if it is in flight, unless it rests on another deadline than it would now.
func (r *round) keep(move Move) {
	if last := r.attempts[move.Target]; last.InFlight && last.Deadline.Equal(move.Deadline) {
		r.Wanted = append(r.Wanted, move.Target)
	}
}

// evict asks for the pod's eviction, if that is worth a request now.
func (r *round) evict(pod *Pod) {
	move, verdict := r.eviction(pod), pod.budgets.judge(pod.object)
	last := r.attempts[move.Target]
	r.Unanswered = r.Unanswered || last.RetryAt.IsZero()
	if last.InFlight {
		r.keep(move)
		return
	}
	due := r.reached(last.RetryAt)
	if due || (last.Outcome == RefusedByBudget && verdict != denied && move.Stamp != last.Stamp) {
		if verdict == rationed {
			b := pod.budgets[0]
			move.Budget = &Ration{Name: b.Name, UID: b.UID, ResourceVersion: b.ResourceVersion, Allowed: b.Status.DisruptionsAllowed, Strict: !due}
		}
		r.send(pod, move)
	}
}

// eviction returns the pod's eviction as it would be sent now.
func (r *round) eviction(pod *Pod) Move {
	move := pod.move(ActionEvict, pod.budgets.stamp(pod.object))
	move.Contested = len(pod.budgets) > 1
	r.limitGrace(pod, &move)
	return move
}

func (p *Pod) move(action Action, stamp string) Move {
	return Move{Target: Target{action, p.object.UID}, Pod: types.NamespacedName{Namespace: p.Namespace, Name: p.Name}, Stamp: stamp}
}

func (r *round) send(pod *Pod, move Move) {
	// A request that hangs brings no event.
	r.reached(r.now.Add(slowAfter))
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
