package decide

import (
	"time"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/workload"
)

// This file keeps a scale-down from giving up a machine until the workloads that it displaced run elsewhere.

const cannotComeBack = "the node is uncordoned, since a workload cannot come back without it: "

// moveWorkloads evicts the pods of each workload in turn, and waits until the workloads are back. The record
// of how they were is stored in the same Decision as the first evictions, and so before them.
func moveWorkloads(in input) outcome {
	if !in.reason().Verifies || in.commit != nil {
		return outcome{}
	}
	return in.withPlan(func(plan drain.Plan) outcome {
		progress := workload.Verify(in.timestamp(), in.Workloads, in.state.Removal)
		if progress.Failure != "" {
			return giveUp(in, cannotComeBack+progress.Failure)
		}
		o := all(recordDisplaced(progress.Record, plan.Left()), blockedBy(progress.Blockers...), in.wakeAt(progress.WakeAt))
		if !progress.Back {
			o = all(o, wait())
		}
		if plan.Left() > 0 {
			o = all(o, evict(in, plan.Deferring(progress.NotYet)))
		}
		return o
	})
}

// keepWatchingWorkloads is for the waits between drained and the commit. The next scale-down may be moving pods of the same
// workloads by then, so only a pod that finds no node, or is not created, counts.
func keepWatchingWorkloads(in input) outcome {
	if !in.reason().Verifies {
		return outcome{}
	}
	return in.withPlan(func(plan drain.Plan) outcome {
		progress := workload.Verify(in.timestamp(), in.Workloads, in.state.Removal)
		switch {
		case plan.Left() > 0: // the node is about to reopen
			return outcome{}
		case progress.Failure != "":
			return giveUp(in, cannotComeBack+progress.Failure)
		case progress.WakeAt.IsZero():
			return recordDisplaced(progress.Record, 0)
		}
		return all(recordDisplaced(progress.Record, 0), blockedBy(progress.Blockers...), in.wakeAt(progress.WakeAt))
	})
}

// forgetWorkloadsThatAreBack ends what is left of a scale-down that was given up.
func forgetWorkloadsThatAreBack(in input) outcome {
	switch {
	case in.state.NotBack == nil:
		return outcome{}
	case in.Snapshot == nil:
		return need(NeedSnapshot)
	}
	return edit(func(d *draft) { d.state.NotBack = workload.NotBack(in.Workloads, d.state.NotBack) })
}

func recordDisplaced(workloads []v1alpha1.DisplacedWorkload, left int) outcome {
	return edit(func(d *draft) {
		removal := d.state.Removal
		if len(workloads) == 0 {
			return
		}
		// Many replicas take many turns, so giveUpAfter counts from when the last pod left.
		if removal.Displaced != nil && left < removal.Displaced.Left {
			removal.BlockedSince = time.Time{}
		}
		removal.Displaced = &v1alpha1.Displaced{Workloads: workloads, Left: left}
	})
}
