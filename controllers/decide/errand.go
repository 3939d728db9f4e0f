package decide

import (
	"time"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/text"
	"github.com/sundown-dev/sundown/provider"
)

// Errand is a call that may take long, because it passes through other people's code. It is made
// in the background, and its Report comes in a later View.
type Errand string

// The errands.
const (
	// TryDelete deletes the Node as a dry run.
	TryDelete Errand = "try-delete"
	// Delete deletes the Node, as it is in the Decision.
	Delete Errand = "delete"
	// CheckMachine, TerminateMachine and ReadMachine are the provider's Check, Terminate and Status.
	CheckMachine     Errand = "check"
	TerminateMachine Errand = "terminate"
	ReadMachine      Errand = "status"
)

// Call asks for an errand.
type Call struct {
	Errand Errand
	// Stamp stands for whatever the answer depends on. An answer under another stamp does not count.
	Stamp string
	// Provider and Machine go with the provider's errands.
	Provider v1alpha1.ProviderName
	Machine  provider.Machine
}

// Report is how an errand has gone, during this removal and in this process.
type Report struct {
	// Out is when the call that is still out was made; zero if none is. The other fields describe the one before.
	Out time.Time
	// Answered is zero until a call has come back.
	Answered time.Time
	Stamp    string
	State    provider.State
	Err      error
	// Calls counts the answers under this stamp, and Failures the errors in a row among them.
	Calls, Failures int
}

// After returns the report once the call has had this answer.
func (r Report) After(now time.Time, call Call, state provider.State, err error) Report {
	if r.Stamp != call.Stamp {
		r = Report{}
	}
	if err != nil {
		return Report{Answered: now, Stamp: call.Stamp, Err: err, Calls: r.Calls + 1, Failures: r.Failures + 1}
	}
	return Report{Answered: now, Stamp: call.Stamp, State: state, Calls: r.Calls + 1}
}

func (r Report) succeeded() bool { return !r.Answered.IsZero() && r.Err == nil }

// retryAt backs off from a second to the limit.
func (r Report) retryAt(limit time.Duration) time.Time {
	return r.Answered.Add(min(time.Second<<min(max(r.Failures-1, 0), 10), limit))
}

// report returns what is known of the call.
func (s *step) report(call Call) Report {
	report := s.view.Reports[call.Errand]
	if report.Stamp != call.Stamp {
		return Report{Out: report.Out}
	}
	return report
}

// call asks for the errand, unless it is out already.
func (s *step) call(call Call) {
	if s.view.Reports[call.Errand].Out.IsZero() {
		s.out.Calls = append(s.out.Calls, call)
	}
}

// pursue calls until the errand succeeds.
func (s *step) pursue(call Call, backoffLimit time.Duration) Report {
	report := s.report(call)
	if report.Out.IsZero() && (report.Answered.IsZero() || (report.Err != nil && s.reached(report.retryAt(backoffLimit)))) {
		s.call(call)
		report.Out = s.now
	}
	return report
}

// slow reports whether a call has been out for long enough to be worth a word.
func (s *step) slow(report Report, after time.Duration) bool {
	return !report.Out.IsZero() && s.reached(report.Out.Add(after))
}

// check is an errand that has to succeed before the node goes on.
type check struct {
	Call
	backoffLimit, slowAfter time.Duration
	cause                   v1alpha1.Cause
	// refused goes before the error, and slow stands alone.
	refused, slow string
}

// pass pursues the checks, and blocks the node while one fails or hangs. A blocked node leaves the
// queue, and so delays no other.
func (s *step) pass(checks []check) bool {
	passed := true
	for _, c := range checks {
		report := s.pursue(c.Call, c.backoffLimit)
		if report.Err != nil {
			s.block(c.cause, c.refused+report.Err.Error())
		} else if s.slow(report, c.slowAfter) {
			s.block(c.cause, c.slow)
		}
		passed = passed && report.succeeded()
	}
	s.undecided = !passed && len(s.out.Blockers) == 0
	return passed && len(s.out.Blockers) == 0
}

// clipped is an error as a record can hold it.
func clipped(err error) string { return text.Clip(text.Line(err.Error()), 500) }
