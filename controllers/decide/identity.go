package decide

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/statemachine"
)

// This file keeps a removal to the one Node, and the one machine, that it was asked for.

func discardForeignRecords(input) outcome {
	return edit(func(d *draft) { d.state, d.commit = v1alpha1.DiscardForeignRecords(d.next), nil })
}

// releaseIfPolicyGone ends the wait below, since an uninstall waits until nothing of Sundown's is left on any node.
func releaseIfPolicyGone(in input) outcome {
	gone := in.Policy == nil && metav1.HasLabel(in.Node.ObjectMeta, v1alpha1.LabelPolicy)
	return edit(func(d *draft) { d.state.Discarded = d.state.Discarded && !gone })
}

// waitIfRecordsDiscarded keeps the report up, and the node from scale-down, until a person has looked at it.
func waitIfRecordsDiscarded(in input) outcome {
	if !in.state.Discarded {
		return outcome{}
	}
	return blocked(v1alpha1.CauseState, fmt.Sprintf(
		"this Node carried the record of a removal that was written for another Node, as after a restore from a backup, "+
			"so Sundown discarded it and removes nothing; check the node's cordon and its labels for load balancers, "+
			"then dismiss this: kubectl annotate node %s %s-", in.Node.Name, v1alpha1.AnnotationState))
}

// takenOver is false once a deleted Node is terminated and its finalizer is off, since nothing can keep it then.
func (in input) takenOver() bool {
	lost := in.state.Phase == v1alpha1.PhaseTerminated && in.deleting() && !v1alpha1.Held(in.Node)
	return in.state.Removal.TakenOver(in.Node) && !lost
}

// newMachineDeleted reports whether someone has asked to remove the machine that took over the Node too.
func (in input) newMachineDeleted() bool {
	request := in.state.Request
	return in.takenOver() && request != nil && request.Machine != nil && request.Machine.IsBehind(in.Node) && v1alpha1.PhaseOf(in.Node) == in.state.Phase
}

func noteTakeover(in input) outcome {
	machine := v1alpha1.MachineOf(in.Node)
	if !in.takenOver() {
		// The first release recorded no machine.
		return edit(func(d *draft) { d.state.Removal.Machine = cmp.Or(d.state.Removal.Machine, machine) })
	}
	steps := []step{liftCommit, emit("Drained", "another machine has taken over the Node, which is therefore not deleted")}
	if in.state.Phase == v1alpha1.PhaseTerminated {
		steps = append(steps, stopIfTakenOver)
	}
	return all(propose(statemachine.TakeOver, statemachine.Facts{TakenOver: true}, steps...), edit(func(d *draft) {
		if !cmp.Or(d.state.Removal.TakenOverBy, d.state.Removal.Machine).IsBehind(in.Node) {
			delete(d.next.Annotations, v1alpha1.AnnotationDiscardLocalData) // it was about another machine's data
		}
		// It is recorded because a kubelet can write the old identity again.
		d.state.Removal.TakenOverBy = cmp.Or(d.state.Removal.TakenOverBy, machine)
		d.state.Removal.Changed.UndoOutOfService(d.next)
	}))
}

// adoptNewMachine lets a removal that cannot be cancelled go on with the new machine, once that is deleted too.
func adoptNewMachine(in input) outcome {
	if !in.deleting() || !in.newMachineDeleted() {
		return outcome{}
	}
	return edit(func(d *draft) {
		// The old machine's deadline may have passed long ago.
		r := d.state.Removal
		r.Machine, r.TakenOverBy, r.MachineSeen, r.Deadline = d.state.Request.Machine, nil, "", v1alpha1.SeenDeadline{}
		takeUpRequest(d)
	})
}

func stopIfTakenOver(in input) outcome {
	if !in.takenOver() {
		return outcome{}
	}
	keep := fmt.Sprintf("to keep it: kubectl label node %s %s-", in.Node.Name, v1alpha1.LabelPhase)
	if in.deleting() {
		keep = fmt.Sprintf("to keep it, run kubectl sundown release %s and restart its kubelet", in.Node.Name)
	}
	return blocked(v1alpha1.CauseState, fmt.Sprintf(
		"another machine has taken over the Node, so the removal has stopped; to remove that one too, delete the node again; %s; it reports %s, and the request was for %s",
		keep, in.state.Removal.TakenOverBy, in.state.Removal.Machine))
}
