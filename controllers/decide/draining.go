package decide

import (
	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/statemachine"
)

func (s *step) examineDraining() {
	s.state.Removal.Changed.Withdraw(s.out.Node)
	if s.lacks(NeedSnapshot, s.view.Snapshot == nil) {
		return
	}
	plan := drain.NewPlan(s.view.Snapshot)
	if plan.Left() == 0 {
		s.confirmEmpty()
		return
	}
	pass := plan.Next(s.now, s.view.Attempts)
	s.out.Moves, s.out.Blockers = pass.Moves, pass.Blockers
	s.wakeAt(pass.WakeAt)
}

// confirmEmpty seals the node and, once the seal holds, looks past the cache for pods.
func (s *step) confirmEmpty() {
	if !s.seal() || s.lacks(NeedLivePods, s.view.Live == nil) {
		return
	}
	s.facts.Live = statemachine.FoundNothing
	if drain.NewPlan(s.view.Live).Left() > 0 {
		s.facts.Live = statemachine.FoundPods
	}
}

// seal puts the seal on, and reports whether it holds yet.
func (s *step) seal() bool {
	v1alpha1.SetSealed(s.out.Node, true)
	s.facts.Sealed = v1alpha1.Sealed(s.view.Node) && !s.view.SealHoldsAt.IsZero() && s.reached(s.view.SealHoldsAt)
	return s.facts.Sealed
}
