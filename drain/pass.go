package drain

import (
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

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
	// Enforcing is set once the deadline overrides a pod's budget, marker or place in the order, or shortens a grace that has begun.
	Enforcing bool
	// AwaitsRollout is to be stored in the Removal's field of that name.
	AwaitsRollout string
	// Warnings add to the plan's.
	Warnings []string
	// WakeAt is when the answer changes even if no event comes; zero if never.
	WakeAt time.Time
}

// round builds one Pass. Its methods add to it: even those that answer a question may set WakeAt.
type round struct {
	Pass
	now      time.Time
	plan     Plan
	attempts Attempts
}

// Deferring returns the plan with these pods left where they are for now. The node still waits for them.
func (p Plan) Deferring(pods sets.Set[types.UID]) Plan {
	p.deferred = pods
	return p
}

// Next says what to do now, given the attempts so far.
func (p Plan) Next(attempts Attempts) Pass {
	r := &round{now: p.now, plan: p, attempts: attempts}
	order := order{lastWave: math.MaxInt}
	for i := range p.Pods {
		pod := &p.Pods[i]
		if !pod.Holds() {
			continue
		}
		if p.awaitsRollout(pod.object) {
			r.recordAwaitedRollout(pod)
		}
		overridden := r.enforceDeadline(pod)
		switch {
		case pod.Treatment == Terminating:
			r.wakeAt(p.overdueAt(pod.object))
			r.wakeAt(p.stuckAt(pod.object))
			r.block(p.overdue(pod)...)
		case overridden:
		case pod.Treatment == Wait:
			r.block(pod.blockWaiting())
			r.withdrawSurge(pod)
		case len(p.localDataOf(pod)) > 0:
			r.block(p.localDataOf(pod)...)
		case order.allows(pod) && !p.deferred.Has(pod.object.UID):
			r.moveOff(pod)
		}
		order.add(pod, r.holdsUpLaterWaves(pod))
	}
	r.explainReplacements()
	return r.Pass
}

func (r *round) moveOff(pod *Pod) {
	if pod.Group == GroupOwn {
		// Check again: the other nodes that could run Sundown may have left since the preflight.
		if blockers := r.plan.Successor(); len(blockers) > 0 {
			r.block(blockers...)
			return
		}
	}
	if explained := len(r.Blockers); pod.Treatment == Surge && r.surge(pod) {
		roll := pod.move(ActionRoll, "")
		r.keepInFlight(roll)
		if len(r.Blockers) == explained {
			r.explainDelay(pod, roll.Target, v1alpha1.CauseSurge)
		}
	} else {
		r.explainEviction(pod)
		r.evict(pod)
	}
}

// keepInFlight marks a move that is in flight as still wanted, unless the deadline has changed since it was queued.
func (r *round) keepInFlight(move Move) {
	if last := r.attempts[move.Target]; last.InFlight && last.Deadline.Equal(move.Deadline) {
		r.Wanted = append(r.Wanted, move.Target)
	}
}

// evict asks for the pod's eviction, if a retry is due or its budget now looks likely to allow it.
func (r *round) evict(pod *Pod) {
	move, prediction := r.eviction(pod), pod.budgets.predict(pod.object)
	last := r.attempts[move.Target]
	r.Unanswered = r.Unanswered || last.RetryAt.IsZero()
	if last.InFlight {
		r.keepInFlight(move)
		return
	}
	due := r.dueElseWake(last.RetryAt)
	if due || (last.Outcome == RefusedByBudget && prediction != denied && move.Stamp != last.Stamp) {
		if prediction == withinBudget {
			b := pod.budgets[0]
			move.Budget = &Ration{Name: b.Name, UID: b.UID, ResourceVersion: b.ResourceVersion, Allowed: b.Status.DisruptionsAllowed, Strict: !due}
		}
		r.send(pod, move)
	}
}

// eviction returns the pod's eviction as it would be sent now.
func (r *round) eviction(pod *Pod) Move {
	move := pod.move(ActionEvict, pod.budgets.cacheKey(pod.object))
	move.Contested = len(pod.budgets) > 1
	r.limitGrace(pod, &move)
	return move
}

func (p *Pod) move(action Action, key string) Move {
	return Move{Target: Target{action, p.object.UID}, Pod: types.NamespacedName{Namespace: p.Namespace, Name: p.Name}, Stamp: key}
}

func (r *round) send(pod *Pod, move Move) {
	// A request that hangs causes no watch event, so check on it by timer.
	r.wakeAt(r.now.Add(slowAfter))
	move.Placeholder = r.plan.placeholders[pod.object.UID]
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

// wakeAt asks for another pass at t, unless t has come.
func (r *round) wakeAt(t time.Time) {
	if r.now.Before(t) {
		r.WakeAt = Earliest(r.WakeAt, t)
	}
}

// dueElseWake reports whether t has come. If not, it asks for another pass at t.
func (r *round) dueElseWake(t time.Time) bool {
	r.wakeAt(t)
	return !r.now.Before(t)
}

// Earliest returns the earlier of two times, of which the zero time means never.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}
