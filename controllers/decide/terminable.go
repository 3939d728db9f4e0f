package decide

import (
	"cmp"
	"fmt"
	"time"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/room"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/reasons"
	"github.com/sundown-dev/sundown/internal/text"
	"github.com/sundown-dev/sundown/statemachine"
)

// Whatever would stop the removal later stops it here, before anything is disturbed. A node that is
// blocked leaves the queue for slots, and so delays no other.

// checksExpireAfter is how long a passed check is trusted. A node that queued for longer repeats it when it gets a slot.
const checksExpireAfter = 10 * time.Second

func waitForPreflight(in input) outcome {
	return in.withPlan(func(plan drain.Plan) outcome {
		return all(blockedBy(plan.Preflight(in.localDataInUse())...), noteLocalData(in, in.localDataInUse()))
	})
}

func (in input) preflightChecks() []check {
	if in.deleting() || !in.reason().Terminates {
		return in.providerChecks()
	}
	return append(in.providerChecks(), in.deleteCheck(TryDelete))
}

func waitForChecks(in input) outcome { return runChecks(in, in.preflightChecks()...) }

func waitForSlot(in input) outcome {
	return all(in.unreadableSwitch(v1alpha1.AnnotationUrgent, "is ignored"), in.unreadableSwitch(v1alpha1.AnnotationWaitForReplacement, "counts as true"),
		warnOfMissingRollBy(in), slot(in, NeedTurn, in.Turn))
}

// slot waits for a yes to NeedTurn or to NeedSlot.
func slot(in input, question Need, answer *bool) outcome {
	policy, fixes := in.Node.Labels[v1alpha1.LabelPolicy], "wait, raise that,"
	switch {
	case in.urgent() && !in.reason().OneAtATime:
		return outcome{}
	case policy != in.next.Labels[v1alpha1.LabelPolicy]:
		// Slots are counted by the stored label, so a node that has just changed policy writes that first.
		return outcome{status: unanswered}
	case answer == nil:
		return need(question)
	case *answer:
		return outcome{}
	case in.Wait.HeldBack:
		// That has changed since the earlier steps asked, so look again.
		return all(outcome{status: unanswered}, in.wakeAt(in.now.Add(100*time.Millisecond)))
	case in.Wait.OtherScaleDown:
		return blockedByOtherScaleDown()
	case in.Wait.FarBack || in.Wait.Missing != "":
		return blockedByRoll(in)
	case in.Policy == nil:
		fixes = "that policy no longer matches, so wait"
	}
	limits := "maxConcurrent: " + in.settings().MaxConcurrent.String()
	if key := in.settings().RollBy; key != "" {
		limits += ", for one value of " + key + " at a time"
	}
	if limits = "(" + limits + ")"; in.Wait.KeptBy != "" {
		limits += ", and " + in.Wait.KeptBy
	}
	last := fmt.Sprintf("skip the queue: kubectl annotate node %s %s=true", in.Node.Name, v1alpha1.AnnotationUrgent)
	if in.reason().OneAtATime {
		last = "delete the node yourself" // urgent does nothing for a scale-down
	}
	return blocked(v1alpha1.CauseConcurrency, fmt.Sprintf("policy %s has no free slot %s; %s or %s", policy, limits, fixes, last))
}

// checkRoom is the last look at the rest of the cluster, which may have changed while the node queued.
func checkRoom(in input) outcome {
	switch scaleDown := in.reason().Basis == reasons.OnUtilization; {
	case scaleDown && !in.idle():
		return cancelAutomatic(in, "the node is no longer underutilized")
	case scaleDown:
		return cancelIfBlocked(in, waitUntilSafe(in))
	case in.plan(in.Snapshot).WaitsForRoom(in.settings()) && !in.urgent():
		return waitForRoom(in, room.Question{})
	}
	return outcome{}
}

// repeatOldChecks ages a check only while the node is blocked. Under a long backlog it would otherwise
// expire before each look at its answer.
func repeatOldChecks(in input) (o outcome) {
	for _, c := range in.preflightChecks() {
		if cmp.Or(in.UnblockedSince, in.now).Sub(in.result(c.Call).Answered) > checksExpireAfter {
			o = all(o, in.call(c.Call), outcome{status: unanswered}, in.wakeAt(in.now.Add(c.slowAfter)))
		}
	}
	return o
}

func startDrain(in input) outcome {
	if o := slot(in, NeedSlot, in.Slot); o.status != done {
		return o
	}
	started := *in.state.Removal
	if started.DrainStarted = in.timestamp(); in.rollRequest().Waits(in.settings()) {
		if in.JustJoined == nil {
			return need(NeedJustJoined)
		}
		started.JustJoined = *in.JustJoined
	}
	message := fmt.Sprintf("cordoned, with %s to move", text.Count(in.plan(in.Snapshot).Left(), "pod"))
	if due := started.Due(); !due.IsZero() {
		message += "; the deadline is " + drain.Clock(due)
	}
	recordStart := editStep(func(d *draft) {
		d.state.Removal.DrainStarted, d.state.Removal.JustJoined = started.DrainStarted, started.JustJoined
	})
	return propose(statemachine.Admit, statemachine.Facts{PreflightPassed: true, HasSlot: true}, recordStart, cordon, emit("Draining", message))
}
