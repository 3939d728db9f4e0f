package decide

import (
	"fmt"
	"time"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/provider"
	"github.com/sundown-dev/sundown/statemachine"
)

const (
	// soleCallerFor is well within the time that another replica needs to take the lease from a frozen leader.
	soleCallerFor = 5 * time.Second
	// callsEndWithin allows for a provider that is still at work on a call when we stop waiting.
	callsEndWithin = provider.CallTimeout + 10*time.Second
	// lingersAfter is when a machine that is on its way is worth a word.
	lingersAfter = time.Minute

	firstRetry, lastRetry = 10 * time.Second, 5 * time.Minute
)

// commitToTermination only drafts the commit. The provider is called by a later step, which has read it back.
func (s *step) commitToTermination() {
	if s.commit == nil {
		s.commit = new(s.intended())
		s.commit.At = s.stamp()
	}
}

// terminate sees a commit through: it calls Terminate while the machine runs, and Status while it goes.
func (s *step) terminate() {
	v1alpha1.SetSealed(s.out.Node, true)
	if s.commit.Refusal != nil {
		s.liftCommit()
		return
	}
	terminate, read := s.ask(TerminateMachine, *s.commit, s.commit.At), s.ask(ReadMachine, *s.commit, s.commit.At)
	terminated, last, next := s.report(terminate), s.report(read), read
	if terminated.Answered.After(last.Answered) {
		last, next = terminated, terminate
	}

	var due time.Time
	switch {
	case last.State == provider.Gone:
		s.facts.MachineGone = true
		return
	// A provider refuses to read only a machine that still runs, so that is as definite a no.
	case provider.IsRefusal(last.Err) && terminated.Out.IsZero():
		s.noteRefusal(next.Errand, last)
		return
	case last.Err != nil:
		s.blockOnProvider("failed, and is being called again: " + last.Err.Error())
		due = last.retryAt(providerBackoff)
	case last.Answered.IsZero():
		// An earlier leader may have made the call.
		if s.view.CommittedHere {
			next = terminate
		}
	case last.State == provider.Terminating:
		next, due = read, last.Answered.Add(s.pollInterval(last))
	default:
		if next = terminate; !terminated.Answered.IsZero() {
			due = terminated.Answered.Add(max(s.pollInterval(terminated), time.Second))
		}
	}

	out := s.view.Reports[TerminateMachine]
	if out.Out.IsZero() {
		out = s.view.Reports[ReadMachine]
	}
	if out.Out.IsZero() && s.reached(due) && (next.Errand != TerminateMachine || s.stillEmpty()) {
		s.call(next)
		out.Out = s.now
	}
	switch {
	case last.Err != nil:
	case s.slow(out, callIsSlow):
		s.blockOnProvider("is slow to answer; check that it is reachable")
	case last.State != "" && s.reached(s.commit.At.Add(lingersAfter)):
		s.blockOnProvider("has been told to terminate the machine, which has not gone yet; if that lasts, look at the machine and its lifecycle hooks")
	case last.Answered.IsZero():
		s.undecided = true
	}
}

// stillEmpty reads the node's pods before each call to terminate its machine: a record says only what was once true.
func (s *step) stillEmpty() bool {
	s.facts.TerminateDue = true
	s.confirmEmpty()
	return s.facts.Live == statemachine.FoundNothing
}

// pollInterval grows with the wait, so that a quick provider is not kept waiting nor a slow one pestered.
func (s *step) pollInterval(last Report) time.Duration {
	return min(max(last.Answered.Sub(s.commit.At)/4, 250*time.Millisecond), providerBackoff)
}

// noteRefusal closes the commit to new calls. It can be lifted once the earlier ones, anybody's, have ended.
func (s *step) noteRefusal(refused Errand, report Report) {
	liftAt := s.stamp().Add(callsEndWithin)
	if refused == TerminateMachine && s.view.CommittedHere && report.Calls == 1 && s.now.Before(s.commit.At.Add(soleCallerFor)) {
		liftAt = s.stamp()
	}
	s.commit.Refusal = &v1alpha1.Refusal{Message: clipped(report.Err), RetryAt: liftAt}
	s.blockOnProvider("refused: " + s.commit.Refusal.Message)
}

// liftCommit makes a refused removal cancellable again, if no call has touched the machine.
func (s *step) liftCommit() {
	refusal := *s.commit.Refusal
	var report Report
	if s.reached(refusal.RetryAt) {
		report = s.pursue(s.ask(ReadMachine, *s.commit, refusal.RetryAt), providerBackoff)
	}
	if provider.IsRefusal(report.Err) {
		// An HTTP server cannot tell this call from the preflight's, and refuses only machines that are not going.
		report.State = provider.Running
	}
	switch report.State {
	case provider.Gone:
		s.facts.MachineGone = true
	case provider.Terminating:
		// The new time leaves the refused call's report behind.
		s.commit.At, s.commit.Refusal = s.stamp(), nil
	case provider.Running:
		removal := s.state.Removal
		removal.Refused = v1alpha1.Refusal{Message: refusal.Message, RetryAt: s.stamp().Add(min(firstRetry<<min(removal.Refusals, 10), lastRetry))}
		removal.Refusals++
		s.commit, s.facts.Committed = nil, false
		s.held()
	default:
		s.blockOnProvider("refused: " + refusal.Message)
		if report.Err != nil {
			s.blockOnProvider("cannot say whether the machine still runs, so the removal cannot be cancelled yet: " + report.Err.Error())
		}
	}
}

func (s *step) blockOnProvider(what string) {
	s.block(v1alpha1.CauseProvider, fmt.Sprintf("provider %s %s", s.commit.Provider, what))
}
