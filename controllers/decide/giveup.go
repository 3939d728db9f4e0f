package decide

import (
	"cmp"
	"time"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/reasons"
	"github.com/sundown-dev/sundown/internal/workload"
)

// This file says when Sundown cancels a removal itself.

// cancelsItself reports whether the removal is automatic, and the node can still be kept.
func (in input) cancelsItself() bool { return in.reason().Automatic && in.commit == nil }

func cancelAutomatic(in input, why string) outcome {
	return all(wait(), cancel(in, "automatic removal cancelled: "+why))
}

// cancelIfBlocked turns a wait into a cancel.
func cancelIfBlocked(in input, o outcome) outcome {
	if len(o.blockers) == 0 || o.need != NeedNothing {
		return o
	}
	return all(o, cancelAutomatic(in, drain.SortBlockers(o.blockers)[0].Message))
}

// cancelIfIneligible ends a removal whose basis has gone.
func cancelIfIneligible(in input) outcome {
	if in.commit != nil {
		return outcome{}
	}
	switch in.reason().Basis {
	case reasons.OnAnnotation:
		return cancelIfMaintenanceEnded(in)
	case reasons.OnTrigger:
		return cancelIfTriggerEnded(in)
	case reasons.OnUtilization:
		return cancelIfScaleDownRuledOut(in)
	default:
		return outcome{}
	}
}

// giveUpIfBlocked keeps an automatic removal from holding a cordon for ever, since nobody is watching it.
func giveUpIfBlocked(in input, last outcome, phaseChanged bool) outcome {
	blockers := drain.SortBlockers(last.blockers)
	if phaseChanged || len(blockers) == 0 || !in.stalledBy(blockers[0].Cause) {
		// Between a provider's refusals nothing blocks, though nothing gets better.
		if (last.keepsBlockers() && !phaseChanged) || in.state.Removal.Refusals > 0 {
			return outcome{}
		}
		return edit(func(d *draft) { d.state.Removal.BlockedSince = time.Time{} })
	}
	field, timeout := in.giveUpAfter()
	since := cmp.Or(in.state.Removal.BlockedSince, in.timestamp())
	if !in.reached(since.Add(timeout)) {
		return all(in.wakeAt(since.Add(timeout)), edit(func(d *draft) { d.state.Removal.BlockedSince = since }))
	}
	return giveUp(in, "it was blocked for "+field+": "+blockers[0].Message)
}

// stalledBy reports whether a wait for that cause counts towards giveUpAfter.
func (in input) stalledBy(cause v1alpha1.Cause) bool {
	if in.state.Phase == v1alpha1.PhaseTerminable && cause == v1alpha1.CauseReplacement {
		return false // that is its place in a roll's queue
	}
	// A deadline gets the pods off the node, but cannot bring their workloads back.
	return cause.Stalls() && (in.state.Removal.Deadline.Value == "" || cause == v1alpha1.CauseRescheduling)
}

// giveUpAfter returns the setting, and its name for messages.
func (in input) giveUpAfter() (field string, timeout time.Duration) {
	if t := in.ownTrigger(); t != nil {
		return "the giveUpAfter of trigger " + t.Name, t.GiveUpAfter.Or(v1alpha1.DefaultTriggerGiveUpAfter)
	}
	return "underutilized.giveUpAfter", cmp.Or(in.underutilized(), &v1alpha1.UnderutilizedSpec{}).GiveUpAfter.Or(v1alpha1.DefaultGiveUpAfter)
}

// giveUp cancels an automatic removal, and starts the node's cooldown. A trigger's starts with any cancel.
func giveUp(in input, why string) outcome {
	_, cooldown := in.giveUpAfter()
	notBack := workload.NotBack(in.Workloads, in.state.Removal.Displaced)
	return all(cancelAutomatic(in, why), edit(func(d *draft) {
		if d.state.NotBack = notBack; in.ownTrigger() == nil {
			d.state.RestUntil = in.timestamp().Add(cooldown)
		}
	}))
}
