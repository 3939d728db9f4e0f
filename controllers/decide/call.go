package decide

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"time"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/provider"
)

// Errand is a kind of call that may take long, because it passes through other people's code. It is made
// in the background, and its result comes in a later View.
type Errand string

// The kinds of call.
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

// Call is a call to make.
type Call struct {
	Errand Errand
	// Stamp is a key for whatever the answer depends on. An answer under another key does not count.
	Stamp string
	// Provider and Machine go with calls to the provider.
	Provider v1alpha1.ProviderName
	Machine  provider.Machine
}

// Report is the result of one kind of call, during this removal and in this process.
type Report struct {
	// Out is when the call that is still out was made; zero if none is. The other fields describe the one before.
	Out time.Time
	// Answered is zero until a call has come back.
	Answered time.Time
	Stamp    string
	State    provider.State
	Err      error
	// Calls counts the answers under this Stamp, and Failures the errors in a row among them.
	Calls, Failures int
}

// After returns the result once the call has had this answer.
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

// result returns what is known of the call.
func (in input) result(call Call) Report {
	result := in.Reports[call.Errand]
	if result.Stamp != call.Stamp {
		return Report{Out: result.Out}
	}
	return result
}

// call asks for the call, unless one of its kind is out already.
func (in input) call(call Call) outcome {
	if !in.Reports[call.Errand].Out.IsZero() {
		return outcome{}
	}
	return outcome{calls: []Call{call}}
}

// retry asks for the call until it succeeds.
func (in input) retry(call Call, maxBackoff time.Duration) (Report, outcome) {
	result := in.result(call)
	switch {
	case !result.Out.IsZero() || result.succeeded():
		return result, outcome{}
	case !in.reached(result.retryAt(maxBackoff)):
		return result, in.wakeAt(result.retryAt(maxBackoff))
	}
	result.Out = in.now
	return result, in.call(call)
}

// check is a call that has to succeed before the node goes on.
type check struct {
	Call
	maxBackoff, slowAfter time.Duration
	cause                 v1alpha1.Cause
	// refused goes before the error, and slow stands alone.
	refused, slow string
	passed        outcome
}

// runChecks makes the calls side by side, and blocks the node while one fails or hangs.
func runChecks(in input, checks ...check) (sum outcome) {
	for _, c := range checks {
		result, retry := in.retry(c.Call, c.maxBackoff)
		slowAt, o := result.Out.Add(c.slowAfter), outcome{status: unanswered}
		if result.succeeded() {
			o = c.passed
		}
		if result.Err != nil {
			o, slowAt = blocked(c.cause, c.refused+result.Err.Error()), time.Time{}
		} else if !result.Out.IsZero() && in.reached(slowAt) {
			o = all(o, blocked(c.cause, c.slow))
		}
		sum = all(sum, retry, o, in.wakeAt(slowAt))
	}
	return sum
}

// deleteCheck exists because another webhook may have refused the very delete that we converted. No event tells
// when that webhook changes its mind, so it is tried every minute, and whenever someone else relabels the node.
func (in input) deleteCheck(kind Errand) check {
	labels, annotations := maps.Clone(in.Node.Labels), maps.Clone(in.Node.Annotations)
	delete(labels, v1alpha1.LabelBlockedBy)
	delete(annotations, v1alpha1.AnnotationDetail)
	delete(annotations, v1alpha1.AnnotationState)
	return check{
		Call: Call{Errand: kind, Stamp: fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, labels, annotations)))}, maxBackoff: time.Minute, slowAfter: 2 * time.Second,
		cause:   v1alpha1.CauseAdmission,
		refused: "Sundown may not delete the Node; fix whatever refuses it, or exempt Sundown's service account there: ",
		slow:    "the API server is slow to say whether Sundown may delete the Node; check the webhooks on nodes",
	}
}
