package drain

import (
	"fmt"
	"math"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/text"
)

// evictionTimeout is how long a delete waits for the eviction before it to take effect.
const evictionTimeout = 3 * time.Second

// deadlineStart is when the time to the deadline began to count.
func (p Progress) deadlineStart() time.Time {
	if p.DeadlineSeen.After(p.Started) {
		return p.DeadlineSeen
	}
	return p.Started
}

// halfway is when half of the time to the deadline has gone.
func (p Progress) halfway() time.Time {
	return p.deadlineStart().Add(p.Deadline.Sub(p.deadlineStart()) / 2)
}

// overrideAt is when the pod stops waiting for its budget, its marker or earlier waves. That is early
// enough for its whole grace period, but never before half of the time to the deadline has passed.
func (p Progress) overrideAt(pod *corev1.Pod) time.Time {
	if at := p.Deadline.Add(-graceOf(pod)); at.After(p.halfway()) {
		return at
	}
	return p.halfway()
}

func (p Progress) deadlineApplies(pod *Pod) bool {
	return !p.Deadline.IsZero() && pod.Group != GroupOwn
}

// timeLeft is never less than a second, since a grace of 0 would be a forced deletion.
func (r *round) timeLeft() time.Duration {
	return max(r.plan.progress.Deadline.Sub(r.now), time.Second)
}

// enforceDeadline evicts or deletes the pod once its overrideAt has passed, and reports whether it has passed.
func (r *round) enforceDeadline(pod *Pod) bool {
	progress := r.plan.progress
	switch {
	case !progress.deadlineApplies(pod):
		return false
	case pod.Treatment == Terminating:
		r.shortenGrace(pod)
		return false
	case !r.dueElseWake(progress.overrideAt(pod.object)):
		return false
	}
	r.Enforcing = true

	if !r.evictionFailed(pod) {
		r.explainEviction(pod)
		r.evictAtOnce(pod)
		return true
	}
	r.delete(pod, max(seconds(min(r.timeLeft(), graceOf(pod.object))), 1))
	if r.attempts[Target{ActionDelete, pod.object.UID}].Outcome == Refused {
		// A webhook that refuses deletes does not see evictions, so an eviction may still succeed.
		r.evict(pod)
	}
	return true
}

// evictionFailed reports whether the pod has had its last eviction attempt. Only an eviction tells a
// Job that the pod was not at fault, and whatever refused an earlier one may allow it now.
func (r *round) evictionFailed(pod *Pod) bool {
	last := r.attempts[Target{ActionEvict, pod.object.UID}]
	switch {
	case r.attempts[Target{ActionDelete, pod.object.UID}].Deadline.Equal(r.plan.progress.Deadline):
		return true
	case last.InFlight || last.Outcome == Accepted:
		return r.sentAgoElseWake(last, evictionTimeout)
	case last.Outcome == RefusedByBudget && pod.budgets.predict(pod.object) == denied:
		return true // no need to try: the budget's status shows that it would refuse again
	}
	return !last.RetryAt.IsZero() && !r.predatesOverride(pod, last)
}

func (r *round) predatesOverride(pod *Pod, last Attempt) bool {
	return !last.Queued.IsZero() && last.Queued.Before(r.plan.progress.overrideAt(pod.object))
}

// evictAtOnce does not queue behind the other evictions of the pod's budget.
func (r *round) evictAtOnce(pod *Pod) {
	move := r.eviction(pod)
	switch last := r.attempts[move.Target]; {
	case last.InFlight && last.Sent.IsZero() && r.predatesOverride(pod, last):
		// It may be stuck in that queue. Leaving it out of Wanted drops it, and the next pass sends a new one.
	case last.InFlight:
		r.keepInFlight(move)
	case last.Outcome != Accepted:
		r.wakeAt(r.now.Add(evictionTimeout))
		r.send(pod, move)
	}
}

// limitGrace makes an eviction end its pod by the deadline. A later delete could not be relied on
// for that, since a kubelet that has begun to stop a pod may keep to the first grace.
func (r *round) limitGrace(pod *Pod, move *Move) {
	progress := r.plan.progress
	if !progress.deadlineApplies(pod) {
		return
	}
	if left := seconds(r.timeLeft()); left < seconds(graceOf(pod.object)) {
		move.GraceSeconds = left
		r.warn(fmt.Sprintf("pod %s: its grace of %s is cut short by the deadline, %s", pod, graceOf(pod.object), Clock(progress.Deadline)))
	}
	overridden := !r.now.Before(progress.overrideAt(pod.object))
	if overridden && graceOf(pod.object) == 0 {
		move.GraceSeconds = 1
	}
	if overridden || move.GraceSeconds > 0 {
		move.Deadline = progress.Deadline
	}
}

// shortenGrace is for a pod that was terminating before the deadline was set.
func (r *round) shortenGrace(pod *Pod) {
	// A second delete counts its grace from the first, and can only shorten it.
	given := ptr.Deref(pod.object.DeletionGracePeriodSeconds, 0)
	began := pod.object.DeletionTimestamp.Add(-time.Duration(given) * time.Second)
	if grace := max(seconds(r.now.Add(r.timeLeft()).Sub(began)), 1); grace+1 < given {
		r.Enforcing = true
		r.delete(pod, grace)
	}
}

func (r *round) delete(pod *Pod, grace int64) {
	move := pod.move(ActionDelete, Clock(r.plan.progress.Deadline))
	move.GraceSeconds, move.Deadline = grace, r.plan.progress.Deadline
	last := r.attempts[move.Target]
	if last.Outcome == Refused {
		r.block(pod.block(v1alpha1.CauseEviction, "the deadline has come, but deleting it was refused, and is being tried again: "+last.Message))
	} else {
		r.explainDelay(pod, move.Target, v1alpha1.CauseEviction)
	}
	r.keepInFlight(move)
	if (!last.InFlight && last.Stamp != move.Stamp) || (last.pending() && r.dueElseWake(last.RetryAt)) {
		r.send(pod, move)
	}
}

// CutShort returns a warning for each pod that would, or might, get less than its grace under that
// deadline. A drain that has not started is taken to start now.
func (p Plan) CutShort(deadline time.Time) []string {
	progress := p.progress
	if progress.Deadline = deadline; progress.Started.IsZero() {
		progress.Started = p.now
	}
	leftAt := func(t time.Time) time.Duration {
		return max(min(deadline.Sub(t), deadline.Sub(p.now)).Round(time.Second), time.Second)
	}
	whole, half := leftAt(p.now), leftAt(progress.halfway())

	var warnings []string
	firstWave := math.MaxInt
	for i := range p.Pods {
		pod := &p.Pods[i]
		if !progress.deadlineApplies(pod) || (!pod.Holds() && !pod.StopsLast) {
			continue
		}
		firstWave = min(firstWave, pod.wave())
		mayWait := pod.Treatment != Evict || pod.wave() > firstWave || pod.budgets.predict(pod.object) != unlimited
		var warning string
		switch grace, ends := graceOf(pod.object), pod.object.DeletionTimestamp; {
		case ends != nil:
			if ends.Sub(p.now) > whole+time.Second {
				warning = "the deadline would cut short its grace, which ends at " + Clock(ends.Time)
			}
		case grace > whole:
			warning = fmt.Sprintf("the deadline would cut short its grace of %s, to %s at most", grace, whole)
		case grace > half && mayWait:
			warning = fmt.Sprintf("the deadline may cut short its grace of %s, to %s if it has to wait", grace, half)
		}
		if warning != "" {
			warnings = append(warnings, text.Line(fmt.Sprintf("pod %s: %s; set a later deadline to avoid that", pod, warning)))
		}
	}
	return warnings
}

// seconds rounds up, so that a timer that fires a moment late takes nothing from a pod.
func seconds(d time.Duration) int64 { return int64(math.Ceil(d.Seconds())) }
