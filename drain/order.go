package drain

import (
	"cmp"
	"slices"
	"time"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// orderTimeout is how long later waves wait for a pod that is not stopping. It may be waiting for one of them.
const orderTimeout = 30 * time.Second

// order decides which pods may be moved now. Pods must be added in the plan's order.
type order struct {
	// lastWave is the last wave whose pods may be moved.
	lastWave int
	// othersLeft is set once a pod that is not Sundown's has been seen.
	othersLeft bool
}

func (o *order) allows(pod *Pod) bool {
	return pod.wave() <= o.lastWave && (pod.Group != GroupOwn || !o.othersLeft)
}

// add records a pod that is still on the node.
func (o *order) add(pod *Pod, holdsUpLaterWaves bool) {
	o.othersLeft = o.othersLeft || pod.Group != GroupOwn
	if holdsUpLaterWaves {
		o.lastWave = min(o.lastWave, pod.wave())
	}
}

// holdsUpLaterWaves reports whether later waves wait for the pod. Call it after deciding the pod's own move.
func (r *round) holdsUpLaterWaves(pod *Pod) bool {
	switch {
	case !v1alpha1.NodeReady(r.plan.snapshot.Node):
		// No pod on a node that is not Ready is serving, so order protects nothing and would delay the replacements.
		return false
	case pod.StopsLast:
		// A daemon pod that is stopped is not replaced, so the pods that need it would have none.
		return true
	}
	since := r.stalledSince(pod)
	return since.IsZero() || !r.dueElseWake(since.Add(orderTimeout))
}

// stalledSince returns when the pod stopped making progress; zero if its move is new, or was accepted.
// It prefers the drain's start time, because that survives a change of leader.
func (r *round) stalledSince(pod *Pod) time.Time {
	eviction, started := r.attempts[Target{ActionEvict, pod.object.UID}], r.plan.progress.Started
	refused := eviction.Outcome == Refused || eviction.Outcome == RefusedByBudget
	switch {
	case pod.Treatment == Terminating:
		return pod.object.DeletionTimestamp.Time
	case eviction.Outcome == Accepted:
		return time.Time{}
	case pod.Treatment == Wait, len(r.plan.localDataOf(pod)) > 0, refused && pod.wave() == 0:
		return started
	case pod.Treatment == Surge && eviction.Since.IsZero():
		roll := r.attempts[Target{ActionRoll, pod.object.UID}]
		if roll.Since.IsZero() && r.hasMove(pod) {
			return time.Time{}
		}
		return cmp.Or(roll.Since, started)
	}
	return eviction.Since
}

// hasMove reports whether this pass has a move for the pod.
func (r *round) hasMove(pod *Pod) bool {
	its := func(m Move) bool { return m.UID == pod.object.UID }
	return slices.ContainsFunc(r.Moves, its) || slices.ContainsFunc(r.BehindSeal, its)
}
