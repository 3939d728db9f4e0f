package decide

import (
	"time"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/workload"
)

// This file keeps a scale-down from giving up a machine until the workloads that it displaced run elsewhere.

// moveWorkloads evicts the pods of each workload in turn, and waits until the workloads are back. The record
// of how they were is stored in the same Decision as the first evictions, and so before them.
func moveWorkloads(in input) outcome {
	if !in.reason().Verifies || in.commit != nil {
		return outcome{}
	}
	return in.withPlan(func(plan drain.Plan) outcome {
		progress := workload.Verify(in.timestamp(), in.Workloads, in.state.Removal)
		if progress.Failure != "" {
			return giveUp(in, "the node is uncordoned, since a workload cannot come back without it: "+progress.Failure)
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
