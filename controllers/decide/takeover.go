package decide

import (
	"fmt"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// noteTakeover keeps a removal to the one machine that it was asked for.
func (s *step) noteTakeover() {
	node, removal := s.view.Node, s.state.Removal
	if removal == nil {
		return
	}
	if removal.Machine == nil {
		removal.Machine = v1alpha1.MachineOf(node)
	}
	// Once a deleted Node is terminated and its finalizer is off, nothing can keep it.
	if !removal.TakenOver(node) || (s.state.Phase == v1alpha1.PhaseTerminated && node.DeletionTimestamp != nil && !v1alpha1.Held(node)) {
		return
	}
	// It is recorded because a kubelet can write the old identity again.
	if removal.TakenOverBy == nil {
		removal.TakenOverBy = v1alpha1.MachineOf(node)
	}
	// Both were about the earlier machine. Without the commit, the guard lets a cancel through.
	s.commit = nil
	removal.Changed.UndoOutOfService(s.out.Node)

	request := s.state.Request
	deletedAgain := request != nil && request.Machine != nil && request.Machine.IsBehind(node) && v1alpha1.PhaseOf(node) == s.state.Phase
	s.facts.TakenOver = true
	switch {
	case !deletedAgain || s.state.Phase == v1alpha1.PhaseTerminated:
	case node.DeletionTimestamp == nil:
		s.startsOver = true
	default:
		// This removal cannot be cancelled, so it goes on. The old machine's deadline may have passed long ago.
		s.upgrade()
		removal.Machine, removal.TakenOverBy, removal.MachineSeen, removal.Deadline = request.Machine, nil, "", v1alpha1.SeenDeadline{}
		s.facts.TakenOver = false
	}
}

func (s *step) blockOnTakeover() {
	removal, node := s.state.Removal, s.view.Node.Name
	keep := fmt.Sprintf("to keep it: kubectl label node %s %s-", node, v1alpha1.LabelPhase)
	if s.facts.Deleting {
		keep = fmt.Sprintf("to keep it, run kubectl sundown release %s and restart its kubelet", node)
	}
	s.block(v1alpha1.CauseState, fmt.Sprintf(
		"another machine has taken over the Node, so the removal has stopped; to remove that one too, delete the node again; %s; it reports %s, and the request was for %s",
		keep, removal.TakenOverBy, removal.Machine))
}
