package decide

import (
	"errors"
	"time"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/statemachine"
)

// step is one run of Step. It edits out.Node, state and commit, which are its own copies.
type step struct {
	now    time.Time
	view   View
	state  v1alpha1.State
	commit *v1alpha1.Commit
	facts  statemachine.Facts
	// undecided leaves the node's blockers as they are, for the moment that an errand takes.
	undecided bool
	// startsOver is set if the machine that took over the Node has been deleted too, which ends this removal and begins its own.
	startsOver bool
	// calledOff says why we cancelled an automatic removal ourselves.
	calledOff string
	out       Decision
}

// Step says what a node needs next.
func Step(now time.Time, view View) (Decision, error) {
	s := &step{now: now, view: view, out: Decision{Node: view.Node.DeepCopy()}}
	s.join()
	if v1alpha1.HasForeignRecords(view.Node) {
		err := s.discardForeignRecords()
		return s.out, err
	}
	if err := s.readRecords(); err != nil {
		s.out.Blockers = []drain.Blocker{drain.BlockOnRecord(err)}
		s.showBlockers()
		return s.out, nil
	}

	s.noteTakeover()
	s.readIntent()
	if !s.facts.Cancelled {
		s.examine()
	}
	if s.out.Need == NeedNothing {
		transition, err := statemachine.Next(s.state.Phase, s.facts)
		if err != nil {
			return Decision{}, err
		}
		if transition != nil {
			s.enter(transition)
		}
	}
	if s.out.Need != NeedNothing {
		return Decision{Need: s.out.Need, Settings: s.settings(), Question: s.out.Question}, nil
	}
	if err := s.show(); err != nil {
		return Decision{}, err
	}
	return s.out, nil
}

func (s *step) readRecords() error {
	var stateErr, commitErr error
	s.state, stateErr = v1alpha1.ReadState(s.view.Node)
	s.commit, commitErr = v1alpha1.ReadCommit(s.view.Node)
	return errors.Join(stateErr, commitErr)
}

// examine gathers the facts that matter in the node's phase, and does the phase's own work.
func (s *step) examine() {
	if s.facts.TakenOver {
		s.blockOnTakeover()
		return
	}
	if s.state.Discarded && !s.facts.Requested {
		s.blockOnDiscarded()
		return
	}
	if s.state.Removal != nil {
		s.noteDeadline()
		for _, ignored := range v1alpha1.IgnoredKeys(s.view.Node) {
			s.notify(ReasonUnreadable, ignored)
		}
	}
	if phase := s.state.Phase; phase == v1alpha1.PhaseTerminable || phase == v1alpha1.PhaseDraining {
		if s.lookForGone(); s.facts.MachineGone {
			return
		}
	}
	// A commit can be lifted below, and the removal's reason is then checked by the next step.
	automatic := s.automatic()
	if automatic && !s.keepsItsReason() {
		return
	}
	switch s.state.Phase {
	case v1alpha1.PhaseInService, v1alpha1.PhaseUnderutilized:
		s.examineServing()
	case v1alpha1.PhaseTerminable:
		s.examineTerminable()
	case v1alpha1.PhaseDraining:
		s.examineDraining()
	case v1alpha1.PhaseDrained:
		s.examineDrained()
	case v1alpha1.PhaseTerminated:
		s.examineTerminated()
	}
	if automatic && s.automatic() && !s.facts.Cancelled {
		s.giveUpIfBlocked()
	}
}

// enter makes the changes that go with a transition, so that they share its write.
func (s *step) enter(t *statemachine.Transition) {
	s.out.Transition = t
	s.out.Blockers, s.out.Moves, s.out.Calls, s.undecided = nil, nil, nil, false
	s.state.Phase, s.state.Since = t.To, s.stamp()
	switch t.Event {
	case statemachine.Request:
		s.begin()
		s.noteDeadline()
	case statemachine.Mark:
		s.out.Marked = true
	case statemachine.Expire:
		s.state.Removal = &v1alpha1.Removal{Request: s.newRequest(), Automatic: true}
	case statemachine.Cancel:
		s.undo()
	case statemachine.Admit:
		s.state.Removal.DrainStarted = s.stamp()
		s.withdraw()
	case statemachine.TakeOver:
		s.blockOnTakeover()
	case statemachine.Vanish:
		// There is nothing left to terminate, but it is as much too late to cancel.
		s.commitToTermination()
	case statemachine.Finish:
		// With nothing more to wait for, the live read that has just been made is also the last.
		if s.commit == nil && !s.held() {
			s.commitToTermination()
		}
	default:
	}
	s.out.Headline = s.headline(t)
}

// stamp is the time as the records hold it.
func (s *step) stamp() time.Time { return s.now.UTC().Truncate(time.Millisecond) }

// reached reports whether t has come, and if not asks to be woken then.
func (s *step) reached(t time.Time) bool {
	if s.now.Before(t) {
		s.wakeAt(t)
		return false
	}
	return true
}

func (s *step) wakeAt(t time.Time) { s.out.WakeAt = drain.Earliest(s.out.WakeAt, t) }

// lacks asks for something that is missing from the view, and reports whether it was.
func (s *step) lacks(need Need, missing bool) bool {
	if missing && s.out.Need == NeedNothing {
		s.out.Need = need
	}
	return missing
}

func (s *step) lacksSnapshot() bool { return s.lacks(NeedSnapshot, s.view.Snapshot == nil) }

func (s *step) block(cause v1alpha1.Cause, message string) {
	s.out.Blockers = append(s.out.Blockers, drain.Block(cause, message))
}
