package decide

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/text"
	"github.com/sundown-dev/sundown/provider"
	"github.com/sundown-dev/sundown/statemachine"
)

const (
	// soleCallerFor is well within the time that another replica needs to take the lease from a frozen leader.
	soleCallerFor = 5 * time.Second
	// callsEndWithin allows for a provider that is still at work on a call when we stop waiting.
	callsEndWithin = provider.CallTimeout + 10*time.Second
	// machineIsSlow is when a machine that is still terminating is reported.
	machineIsSlow         = time.Minute
	firstRetry, lastRetry = 10 * time.Second, 5 * time.Minute
)

// providerCall is a call under the commit. Results are keyed by the commit's time.
func (in input) providerCall(kind Errand) Call { return in.machineCall(kind, *in.commit, in.commit.At) }

// lastAnswer returns the later of the answers to Terminate and to Status, and which call it was.
func (in input) lastAnswer() (Errand, Report) {
	terminate, status := in.result(in.providerCall(TerminateMachine)), in.result(in.providerCall(ReadMachine))
	if terminate.Answered.After(status.Answered) {
		return TerminateMachine, terminate
	}
	return ReadMachine, status
}

func followProviderAnswer(in input) outcome {
	kind, last := in.lastAnswer()
	if last.State == provider.Gone {
		return machineTerminated(in)
	}
	// A provider refuses to read only a machine that still runs, so that is as definite a no.
	answer, refused := errors.AsType[*provider.Refusal](last.Err)
	if !refused || !in.Reports[TerminateMachine].Out.IsZero() {
		return outcome{}
	}
	// A refusal closes the commit to new calls. It can be lifted once the earlier ones, anybody's, have ended.
	refusal := &v1alpha1.Refusal{Message: text.Clip(text.Line(last.Err.Error()), 500), RetryAt: in.timestamp().Add(callsEndWithin), Retained: answer.Retained}
	if kind == TerminateMachine && in.CommittedHere && last.Calls == 1 && !in.reached(in.commit.At.Add(soleCallerFor)) {
		refusal.RetryAt = in.timestamp()
	}
	record := editStep(func(d *draft) { d.commit.Refusal = refusal })
	return all(in.blockedByProvider("refused: "+refusal.Message), propose(statemachine.Refuse, statemachine.Facts{ProviderRefuses: true}, record))
}

// nextCall is Terminate while the machine runs, and Status while it goes.
func (in input) nextCall() (kind Errand, due time.Time) {
	// The interval grows with the wait, so that a quick provider is not kept waiting nor a slow one pestered.
	interval := func(r Report) time.Duration {
		return min(max(r.Answered.Sub(in.commit.At)/4, 250*time.Millisecond), providerBackoff)
	}
	switch kind, last := in.lastAnswer(); {
	case last.Err != nil:
		return kind, last.retryAt(providerBackoff)
	case last.Answered.IsZero() && !in.CommittedHere:
		return ReadMachine, time.Time{} // an earlier leader may have made the call
	case last.State == provider.Terminating:
		return ReadMachine, last.Answered.Add(interval(last))
	}
	terminate := in.result(in.providerCall(TerminateMachine))
	return TerminateMachine, terminate.Answered.Add(max(interval(terminate), time.Second))
}

// justFoundEmpty reports whether the live read for the commit also serves the call, which under provider None does nothing.
func (in input) justFoundEmpty() bool {
	sealedThroughout := in.sealHolds() && in.SealHoldsAt.Before(in.commit.At.Add(time.Millisecond)) // the record's time is rounded down
	return !in.commit.Provider.Terminates() && in.CommittedHere && sealedThroughout && !in.reached(in.commit.At.Add(time.Second))
}

func callProvider(in input) outcome {
	kind, due := in.nextCall()
	sent, o := cmp.Or(in.Reports[TerminateMachine].Out, in.Reports[ReadMachine].Out), outcome{}
	if sent.IsZero() {
		if o = in.wakeAt(due); in.reached(due) && kind == TerminateMachine && !in.justFoundEmpty() {
			o = confirmEmpty(in) // a record says only what was once true
		}
		if in.reached(due) && o.status == done {
			sent, o = in.now, all(o, in.call(in.providerCall(kind)))
		}
	}
	switch _, last := in.lastAnswer(); {
	case last.Err != nil:
		return all(o, in.blockedByProvider("failed, and is being called again: "+last.Err.Error()))
	case !sent.IsZero() && in.reached(sent.Add(callIsSlow)):
		return all(o, in.blockedByProvider("is slow to answer; check that it is reachable"))
	case last.Answered.IsZero():
		o.status = unanswered
	case in.reached(in.commit.At.Add(machineIsSlow)):
		o = all(o, in.blockedByProvider("has been told to terminate the machine, which has not gone yet; if that lasts, look at the machine and its lifecycle hooks"))
	default:
		o = all(o, in.wakeAt(in.commit.At.Add(machineIsSlow)))
	}
	return all(o, in.wakeAt(sent.Add(callIsSlow)))
}

// liftCommitIfMachineRuns makes a refused removal cancellable again, if no call has touched the machine.
func liftCommitIfMachineRuns(in input) outcome {
	refusal := in.commit.Refusal
	refused := in.blockedByProvider("refused: " + refusal.Message)
	if !in.reached(refusal.RetryAt) {
		return all(refused, in.wakeAt(refusal.RetryAt))
	}
	switch result, o := in.retry(in.machineCall(ReadMachine, *in.commit, refusal.RetryAt), providerBackoff); {
	case result.State == provider.Gone:
		return machineTerminated(in)
	case result.State == provider.Terminating:
		// Results are keyed by the commit's time, so a new time discards the refusal.
		resume := editStep(func(d *draft) { d.commit.At, d.commit.Refusal = in.timestamp(), nil })
		return propose(statemachine.Resume, statemachine.Facts{MachineGoing: true}, resume)
	// An HTTP server cannot tell this call from the preflight's, and refuses only machines that are not going.
	case result.State == provider.Running || provider.IsRefusal(result.Err):
		return propose(statemachine.Lift, statemachine.Facts{MachineRuns: true}, countRefusal, liftCommit, finishLongWaits)
	case result.Err != nil:
		return all(o, refused, in.blockedByProvider("cannot say whether the machine still runs, so the removal cannot be cancelled yet: "+result.Err.Error()))
	default:
		return all(o, refused)
	}
}

func countRefusal(in input) outcome {
	refusals := in.state.Removal.Refusals
	refused := *in.commit.Refusal
	refused.RetryAt = in.timestamp().Add(min(firstRetry<<min(refusals, 10), lastRetry))
	return edit(func(d *draft) { d.state.Removal.Refused, d.state.Removal.Refusals = refused, refusals+1 })
}

func liftCommit(input) outcome { return edit(func(d *draft) { d.commit = nil }) }

func machineTerminated(in input) outcome {
	message := "the machine is gone; deleting the Node"
	if in.commit.Provider == v1alpha1.ProviderNone {
		message = "deleting the Node; the machine keeps running, since the provider is None"
	}
	return all(wait(), propose(statemachine.Terminate, statemachine.Facts{MachineGone: true}, emit("Terminated", message)))
}

func (in input) blockedByProvider(what string) outcome {
	return blocked(v1alpha1.CauseProvider, fmt.Sprintf("provider %s %s", in.commit.Provider, what))
}
