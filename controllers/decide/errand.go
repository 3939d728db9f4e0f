package decide

import "time"

// Errand is a call that may take long, because it passes through other people's code. It is made
// in the background, and its Report comes in a later View.
type Errand string

// The errands.
const (
	// TryDelete deletes the Node as a dry run.
	TryDelete Errand = "try-delete"
	// Delete deletes the Node, as it is in the Decision.
	Delete Errand = "delete"
)

// Report is how an errand has gone, during this removal and in this process.
type Report struct {
	// Out is when the call that is still out was made; zero if none is. The other fields describe the one before.
	Out time.Time
	// Answered is zero until a call has come back.
	Answered time.Time
	// Stamp is the one that the call was sent with.
	Stamp string
	Err   error
	// Failures counts the calls in a row that failed.
	Failures int
}

// Call asks for an errand.
type Call struct {
	Errand Errand
	// Stamp stands for whatever the answer depends on.
	Stamp string
}

// slowAfter is how long a call may be out before the node says so.
const slowAfter = 2 * time.Second

func (r Report) succeeded() bool { return !r.Answered.IsZero() && r.Err == nil }

// retryAt backs off from a second to the limit.
func (r Report) retryAt(limit time.Duration) time.Time {
	return r.Answered.Add(min(time.Second<<min(max(r.Failures-1, 0), 10), limit))
}

// call asks for the errand, unless it is out already.
func (s *step) call(errand Errand, stamp string) {
	if s.view.Reports[errand].Out.IsZero() {
		s.out.Calls = append(s.out.Calls, Call{Errand: errand, Stamp: stamp})
		s.wakeAt(s.now.Add(slowAfter))
	}
}

// pursue calls until the errand succeeds: at once if the stamp has changed, else with backoff.
func (s *step) pursue(errand Errand, stamp string, backoffLimit time.Duration) Report {
	report := s.view.Reports[errand]
	if report.Answered.IsZero() || (report.Err != nil && (report.Stamp != stamp || s.reached(report.retryAt(backoffLimit)))) {
		s.call(errand, stamp)
	}
	return report
}

// slow reports whether a call has been out for long enough to be worth a word.
func (s *step) slow(report Report) bool {
	return !report.Out.IsZero() && s.reached(report.Out.Add(slowAfter))
}
