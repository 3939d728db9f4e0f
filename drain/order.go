package drain

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// orderTimeout is how long later waves wait for a pod that is not stopping. It may be waiting for one of them.
const orderTimeout = 30 * time.Second

// order says whose turn it is. It is shown the pods in the plan's order.
type order struct {
	// lastWave is the last that may move.
	lastWave int
	// othersLeft is set once a pod that is not Sundown's has been seen.
	othersLeft bool
}

func newOrder() order { return order{lastWave: math.MaxInt} }

func (o *order) allows(pod *Pod) bool {
	return pod.wave() <= o.lastWave && (pod.Group != GroupOwn || !o.othersLeft)
}

// note takes account of a pod that has yet to go.
func (o *order) note(pod *Pod, holdsUpLaterWaves bool) {
	o.othersLeft = o.othersLeft || pod.Group != GroupOwn
	if holdsUpLaterWaves {
		o.lastWave = min(o.lastWave, pod.wave())
	}
}

// holdsUpLaterWaves is asked after the pod's own move has been decided.
func (r *round) holdsUpLaterWaves(pod *Pod) bool {
	switch {
	case !v1alpha1.NodeReady(r.plan.snapshot.Node):
		// Nothing here serves, and an eviction is what gets a pod replaced.
		return false
	case pod.StopsLast:
		// A daemon pod that is stopped is not replaced, so the pods that need it would have none.
		return true
	}
	since := r.stalledSince(pod)
	return since.IsZero() || !r.reached(since.Add(orderTimeout))
}

// stalledSince returns since when the pod has been waited for in vain; zero if it has only just been asked, or has agreed.
// Where it can it uses the drain's start, which a change of leader does not lose.
func (r *round) stalledSince(pod *Pod) time.Time {
	eviction, started := r.attempts[Target{ActionEvict, pod.object.UID}], r.plan.progress.Started
	refused := eviction.Outcome == Refused || eviction.Outcome == RefusedByBudget
	switch {
	case pod.Treatment == Terminating:
		return pod.object.DeletionTimestamp.Time
	case eviction.Outcome == Accepted:
		return time.Time{}
	case pod.Treatment == Wait, refused && pod.wave() == 0:
		return started
	case pod.Treatment == Surge && eviction.Since.IsZero():
		roll := r.attempts[Target{ActionRoll, pod.object.UID}]
		if roll.Since.IsZero() && r.moves(pod) {
			return time.Time{}
		}
		return cmp.Or(roll.Since, started)
	}
	return eviction.Since
}

// moves reports whether this pass has a move for the pod.
func (r *round) moves(pod *Pod) bool {
	its := func(m Move) bool { return m.UID == pod.object.UID }
	return slices.ContainsFunc(r.Moves, its) || slices.ContainsFunc(r.BehindSeal, its)
}
