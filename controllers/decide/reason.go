package decide

import (
	"fmt"
	"slices"
	"time"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/reasons"
	"github.com/sundown-dev/sundown/internal/trigger"
)

// This file lets a higher reason replace a lower one, until the commit. The removal carries on from where it is.

// replaceWithRequest is for a node that someone has deleted while it was leaving for another reason.
func replaceWithRequest(in input) outcome {
	deleted := in.deleting() || (in.state.Request != nil && v1alpha1.PhaseOf(in.Node) == in.state.Phase && !in.deleteOnlyNoted())
	if in.reason().Basis == reasons.OnRequest || !deleted || in.newMachineDeleted() {
		return outcome{}
	}
	return edit(takeUpRequest)
}

// deleteOnlyNoted is true under Hold, from the webhook's note until the delete, which another webhook may still deny.
// A delete that is converted sets the reason's label too.
func (in input) deleteOnlyNoted() bool {
	removal := in.state.Removal
	return in.state.Request != nil && removal != nil && (v1alpha1.Held(in.Node) || removal.DrainOnly) && !in.deleting() && !in.takenOver() &&
		v1alpha1.PhaseOf(in.Node) == in.state.Phase && v1alpha1.ReasonOf(in.Node) != v1alpha1.ReasonRequested
}

func takeUpRequest(d *draft) {
	machine := v1alpha1.MachineOf(d.next)
	if request := d.state.Request; request != nil {
		d.state.Removal.By, machine = request.By, request.Machine
	}
	d.changeReason(reasons.Requested, machine)
	d.state.Request = nil
}

// changeReason takes the machine that the new reason is about: after a drain-only removal, that may be another.
func (d *draft) changeReason(reason reasons.Rules, machine *v1alpha1.MachineIdentity) {
	removal := d.state.Removal
	if removal.DrainOnly && reason.Terminates {
		if !removal.Machine.IsBehind(d.next) {
			delete(d.next.Annotations, v1alpha1.AnnotationDiscardLocalData) // it was about another machine's data
		}
		removal.Machine, removal.Unchecked = machine, d.state.Phase != v1alpha1.PhaseTerminable
	}
	if reason.Record(removal); !reason.Terminates {
		noteBootID(d)
	}
	// A deadline that passed during a long maintenance must not cut short a pod that has come since.
	removal.BlockedSince, removal.Deadline = time.Time{}, v1alpha1.SeenDeadline{}
}

func replaceWith(in input, reason reasons.Rules, why string) outcome {
	return all(edit(func(d *draft) { d.changeReason(reason, v1alpha1.MachineOf(in.Node)) }),
		notify(ReasonReplaced, fmt.Sprintf("the removal's reason changes from %s to %s; %s", in.reason().Name, reason.Name, why)))
}

func replaceWithMaintenance(in input) outcome {
	if in.reason().Basis <= reasons.OnAnnotation || !in.maintenanceWanted() || in.commit != nil {
		return outcome{}
	}
	return replaceWith(in, reasons.Maintenance, in.describeMaintenance())
}

func replaceWithTrigger(in input) outcome {
	if in.reason().Basis < reasons.OnTrigger || in.commit != nil || in.state.Phase == v1alpha1.PhaseTerminated {
		return outcome{}
	}
	t, waits := in.firstToStart(slices.DeleteFunc(in.dueTriggers(), func(m trigger.Match) bool { return !in.outranks(m) }))
	switch {
	case t == nil:
		return outcome{need: waits.need, wakeAt: waits.wakeAt}
	case !in.state.Removal.Urgent || t.Urgent:
	// The node started without a slot, and may not be terminated without one.
	case in.state.Phase == v1alpha1.PhaseTerminable:
		return outcome{}
	case in.Turn == nil:
		return need(NeedTurn)
	case !*in.Turn:
		return outcome{}
	}
	return replaceWith(in, in.rowOf(t), describeTrigger(t))
}

// outranks goes by the policy's order. A later trigger gets its turn if the removal's own has ended, or is holding the node back.
func (in input) outranks(m trigger.Match) bool {
	own, queued := in.ownTrigger(), in.state.Phase == v1alpha1.PhaseTerminable && !in.state.Removal.Urgent
	switch {
	case in.reason().Basis != reasons.OnTrigger:
		return true
	case m.Trigger == own:
		return false
	case own != nil && m.Index < trigger.Index(in.Policy, own.Name):
		return true
	case m.Terminates() && !in.reason().Terminates:
		return false
	case own == nil || !trigger.Matches(in.now, own, in.Node):
		return true
	case m.Urgent:
		return queued && v1alpha1.BlockedBy(in.Node) != ""
	}
	return queued && len(waitUntilTriggerMayStart(in, own).blockers) > 0
}

// followTriggerEdits applies a change of the trigger's action or of afterDelete. No edit turns a drain into a termination.
func followTriggerEdits(in input) outcome {
	switch t := in.ownTrigger(); {
	case t == nil || in.commit != nil:
		return outcome{}
	case t.Terminates() && !in.reason().Terminates:
		return notify(ReasonCaution, fmt.Sprintf(
			"trigger %s now has action: Terminate, but this removal began as a drain and stays one; to terminate the machine, delete the node", t.Name))
	default:
		return edit(func(d *draft) { in.rowOf(t).Record(d.state.Removal) })
	}
}

// noteUrgency also spares a request or a maintenance its wait for a slot, if an urgent trigger would drain the node now.
func noteUrgency(in input) outcome {
	reason := in.reason()
	urgent := slices.ContainsFunc(in.dueTriggers(), func(m trigger.Match) bool {
		return m.Urgent && !m.Terminates() && (!reason.Automatic || m.Name == reason.TriggerName())
	})
	return edit(func(d *draft) { d.state.Removal.Urgent = urgent })
}
