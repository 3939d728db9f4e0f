package decide

import (
	"slices"

	"github.com/sundown-dev/sundown/drain"
)

func (s *step) plan(snapshot *drain.Snapshot) drain.Plan {
	removal := s.state.Removal
	if removal == nil {
		return drain.NewPlan(s.now, snapshot, drain.Progress{})
	}
	return drain.NewPlan(s.now, snapshot, drain.Progress{
		Removal:   s.view.Node.Name + "@" + removal.ID(),
		Started:   removal.DrainStarted,
		Deadline:  removal.Due(),
		Residents: s.view.Residents,
	})
}

func (s *step) movePods(plan drain.Plan) {
	pass := plan.Next(s.view.Attempts)
	s.out.Moves, s.out.wanted, s.out.Blockers = pass.Moves, pass.Wanted, pass.Blockers
	// A new leader knows of no refusal yet, and should not unblock the node for the moment that it takes to learn.
	s.undecided = pass.Unanswered && len(pass.Blockers) == 0
	s.warn(pass.Warnings...)
	s.wakeAt(pass.WakeAt)
	// From here on the seal stays for the rest of the drain, or the pods would come back.
	if len(pass.BehindSeal) > 0 && s.seal() {
		s.out.Moves = append(s.out.Moves, pass.BehindSeal...)
	}

	// A delete overrides budgets, so it must not rest on a deadline or a request that has since been withdrawn.
	isDelete := func(m drain.Move) bool { return m.Action == drain.ActionDelete }
	if !slices.ContainsFunc(s.out.Moves, isDelete) || s.lacks(NeedLiveVersion, s.view.LiveVersion == "") {
		return
	}
	if s.view.LiveVersion != s.view.Node.ResourceVersion {
		s.out.Moves = slices.DeleteFunc(s.out.Moves, isDelete)
		return
	}
	s.notify(ReasonDeadline, "the deadline is "+drain.Clock(s.state.Removal.Due())+", so pods are being deleted whatever their budgets say")
}
