package decide

import (
	"fmt"
	"time"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/reasons"
	"github.com/sundown-dev/sundown/placement"
	"github.com/sundown-dev/sundown/statemachine"
)

// usage needs the snapshot and the underutilized block.
func (in input) usage() placement.Usage {
	return placement.Utilization(in.Node, in.Snapshot.Pods, in.underutilized().CountFinishedPods)
}

func (in input) idle() bool { return in.usage().Below(in.underutilized().Threshold()) }

func endCooldown(in input) outcome {
	if !in.reached(in.state.RestUntil) {
		return in.wakeAt(in.state.RestUntil)
	}
	return edit(func(d *draft) { d.state.RestUntil = time.Time{} })
}

func markIfIdle(in input) outcome {
	switch {
	case in.underutilized() == nil:
		return outcome{}
	case in.Snapshot == nil:
		return need(NeedSnapshot)
	case !in.idle():
		return outcome{}
	case !in.reached(in.MayMarkAt):
		// Only the start of a clock is ever put off, so this can delay a removal but never hasten one.
		return in.wakeAt(in.MayMarkAt)
	}
	message := "the node is empty"
	if usage := in.usage(); usage.Pods > 0 {
		message = fmt.Sprintf("%d%% of its %s is requested, which is below %d%%", usage.Percent, usage.Resource, in.underutilized().Threshold())
	}
	return all(edit(func(d *draft) { d.marked = true }),
		propose(statemachine.Mark, statemachine.Facts{Idle: true}, trackEmptiness, emit("Underutilized", message)))
}

func unmarkIfBusy(in input) outcome {
	facts := statemachine.Facts{Cancelled: v1alpha1.PhaseOf(in.Node) == v1alpha1.PhaseInService}
	if in.underutilized() != nil && !facts.Cancelled {
		if in.Snapshot == nil {
			return need(NeedSnapshot)
		}
		if in.idle() {
			return outcome{}
		}
	}
	return all(wait(), propose(statemachine.Unmark, facts, emit("InService", "no longer marked underutilized")))
}

// restartAfterCordon gives a node that was drained by hand the time to fill again.
func restartAfterCordon(in input) outcome {
	return edit(func(d *draft) {
		if d.state.Cordoned && !in.Node.Spec.Unschedulable {
			d.state.Since, d.state.EmptySince = in.timestamp(), time.Time{}
		}
		d.state.Cordoned = in.Node.Spec.Unschedulable
	})
}

// trackEmptiness keeps the clock for terminateEmptyAfter.
func trackEmptiness(in input) outcome {
	switch {
	case in.underutilized().TerminateEmptyAfter == "" || in.usage().Pods > 0:
		return edit(func(d *draft) { d.state.EmptySince = time.Time{} })
	case !in.state.EmptySince.IsZero():
		return outcome{}
	case !in.reached(in.MayMarkAt):
		return in.wakeAt(in.MayMarkAt)
	}
	return edit(func(d *draft) { d.state.EmptySince, d.marked = in.timestamp(), true })
}

func waitUntilDue(in input) outcome {
	spec := in.underutilized()
	after, since := spec.TerminateAfter, in.state.Since
	if spec.TerminateEmptyAfter != "" && in.usage().Pods == 0 {
		after, since = spec.TerminateEmptyAfter, in.state.EmptySince
	}
	switch delay, set := after.Get(); {
	case !set || since.IsZero():
		return wait()
	case !in.reached(since.Add(delay)):
		return all(wait(), in.wakeAt(since.Add(delay)))
	}
	return outcome{}
}

func startScaleDown(in input) outcome {
	return propose(statemachine.Expire, statemachine.Facts{Due: true, Safe: true}, begin(in.newRequest(), reasons.Underutilized),
		emit("Terminable", "automatic removal: the node has stayed underutilized, and the cluster can do without it"))
}
