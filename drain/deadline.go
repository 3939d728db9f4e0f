package drain

import (
	"math"
	"time"

	"k8s.io/utils/ptr"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// meetDeadline deletes the pod if waiting any longer would cost it grace, and reports whether that time has come.
func (r *round) meetDeadline(pod *Pod) bool {
	deadline, object := r.plan.progress.Deadline, pod.object
	if deadline.IsZero() || pod.Group == GroupOwn {
		return false
	}
	left := max(deadline.Sub(r.now), time.Second)
	grace := max(seconds(min(left, graceOf(object))), 1)

	if object.DeletionTimestamp != nil {
		// A second delete counts its grace from the first, and can only shorten it.
		given := ptr.Deref(object.DeletionGracePeriodSeconds, 0)
		began := object.DeletionTimestamp.Add(-time.Duration(given) * time.Second)
		if grace = max(seconds(r.now.Add(left).Sub(began)), 1); grace+1 >= given {
			return false
		}
	} else if !r.reached(deadline.Add(-graceOf(object))) {
		return false
	}

	last, stamp := r.attempts[Target{ActionDelete, object.UID}], Clock(deadline)
	if last.Outcome == Refused {
		r.block(pod.block(v1alpha1.CauseEviction, "the deadline has come, but deleting it was refused, and is being tried again: "+last.Message))
	}
	r.keep(Target{ActionDelete, object.UID})
	if (!last.InFlight && last.Stamp != stamp) || (last.pending() && r.reached(last.RetryAt)) {
		move := pod.move(ActionDelete, stamp)
		move.GraceSeconds = grace
		r.send(pod, move)
	}
	return true
}

// seconds rounds up, so that a timer that fires a moment late takes nothing from a pod.
func seconds(d time.Duration) int64 { return int64(math.Ceil(d.Seconds())) }
