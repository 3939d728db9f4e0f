package decide

import (
	"slices"

	"github.com/sundown-dev/sundown/drain"
)

// plan also asks to be woken when a marker that the plan rests on runs out.
func (s *step) plan(snapshot *drain.Snapshot) drain.Plan {
	var progress drain.Progress
	if removal := s.state.Removal; removal != nil {
		progress = drain.Progress{
			Removal:      s.view.Node.Name + "@" + removal.ID(),
			Started:      removal.DrainStarted,
			Deadline:     removal.Due(),
			DeadlineSeen: removal.Deadline.Seen,
			Residents:    s.view.Residents,
		}
	}
	plan := drain.NewPlan(s.now, snapshot, progress)
	s.wakeAt(plan.ProtectionEnds())
	return plan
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

	// These override budgets and markers, or cut a grace, so they must not rest on a deadline or a request that has since been withdrawn.
	forDeadline := func(m drain.Move) bool { return !m.Deadline.IsZero() }
	if !slices.ContainsFunc(s.out.Moves, forDeadline) || s.lacks(NeedLiveVersion, s.view.LiveVersion == "") {
		return
	}
	if s.view.LiveVersion != s.view.Node.ResourceVersion {
		s.out.Moves = slices.DeleteFunc(s.out.Moves, forDeadline)
	} else if pass.Enforcing {
		s.notify(ReasonDeadline, "the deadline is "+drain.Clock(s.state.Removal.Due())+", so pods are being evicted or deleted whatever their budgets and markers say")
	}
}
