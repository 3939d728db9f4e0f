package decide

import (
	"time"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/placement"
)

// underutilized returns the policy's block of that name, or nil.
func (s *step) underutilized() *v1alpha1.UnderutilizedSpec {
	if s.view.Policy == nil {
		return nil
	}
	return s.view.Policy.Spec.Underutilized
}

// usage needs the snapshot and the underutilized block.
func (s *step) usage() placement.Usage {
	return placement.Utilization(s.view.Node, s.view.Snapshot.Pods, s.underutilized().CountFinishedPods)
}

// examineServing marks and unmarks a node that is not leaving, and finds out whether it should.
func (s *step) examineServing() {
	if !s.state.RestUntil.IsZero() && s.reached(s.state.RestUntil) {
		s.state.RestUntil = time.Time{}
	}
	spec := s.underutilized()
	if spec == nil || s.facts.Requested || s.lacksSnapshot() {
		return
	}
	usage := s.usage()
	if !usage.Below(spec.Threshold()) {
		return
	}
	// Only the start of a clock is ever put off, so damping can delay a removal but never hasten one.
	marked := s.state.Phase == v1alpha1.PhaseUnderutilized
	if s.facts.Idle = marked || s.reached(s.view.MayMarkAt); !s.facts.Idle {
		return
	}
	if usage.Pods > 0 || spec.TerminateEmptyAfter == "" {
		s.state.EmptySince = time.Time{}
	} else if s.state.EmptySince.IsZero() && s.reached(s.view.MayMarkAt) {
		s.state.EmptySince, s.out.Marked = s.stamp(), true
	}
	if due := s.dueAt(spec, usage); marked && !due.IsZero() && s.reached(due) {
		s.facts.Due = true
		s.out.Blockers = s.unsafe(spec, usage)
		s.facts.Safe = len(s.out.Blockers) == 0
	}
}

// dueAt is when the marked node has waited long enough; zero if never.
func (s *step) dueAt(spec *v1alpha1.UnderutilizedSpec, usage placement.Usage) time.Time {
	after, since := spec.TerminateAfter, s.state.Since
	if usage.Pods == 0 && spec.TerminateEmptyAfter != "" {
		after, since = spec.TerminateEmptyAfter, s.state.EmptySince
	}
	if wait, set := after.Get(); set && !since.IsZero() {
		return since.Add(wait)
	}
	return time.Time{}
}

// automatic reports whether the node is leaving unasked, and can still be kept.
func (s *step) automatic() bool {
	return s.state.Removal != nil && s.state.Removal.Automatic && s.commit == nil
}

func (s *step) paused() bool { return s.settings().Slots(1) == 0 }

// callOff cancels an automatic removal.
func (s *step) callOff(why string) { s.facts.Cancelled, s.calledOff = true, why }

// keepsItsReason cancels an automatic removal that the policy or a marker has since ruled out.
func (s *step) keepsItsReason() bool {
	if !s.underutilized().Removes() {
		s.callOff("the policy no longer removes underutilized nodes")
		return false
	}
	// Left in the queue, it would keep every other policy's scale-down waiting.
	if s.state.Phase == v1alpha1.PhaseTerminable && s.paused() {
		s.callOff("the policy's maxConcurrent is 0")
		return false
	}
	if s.lacksSnapshot() {
		return false
	}
	if protections := drain.SortBlockers(s.plan(s.view.Snapshot).Protections()); len(protections) > 0 {
		s.callOff(protections[0].Message)
		return false
	}
	return true
}

// giveUpIfBlocked keeps an automatic removal from holding a cordon for ever: nobody is waiting for it.
func (s *step) giveUpIfBlocked() {
	removal, blockers := s.state.Removal, drain.SortBlockers(s.out.Blockers)
	// These two come last in the order, and are waits that the policy asks for.
	if len(blockers) == 0 || blockers[0].Cause == v1alpha1.CauseLoadBalancer || blockers[0].Cause == v1alpha1.CauseConcurrency {
		// Between a provider's refusals nothing blocks, though nothing gets better.
		if !s.undecided && removal.Refusals == 0 {
			removal.BlockedSince = time.Time{}
		}
		return
	}
	if removal.BlockedSince.IsZero() {
		removal.BlockedSince = s.stamp()
	}
	if patience := s.underutilized().GiveUpAfter.Or(v1alpha1.DefaultGiveUpAfter); s.reached(removal.BlockedSince.Add(patience)) {
		s.callOff("it was blocked for underutilized.giveUpAfter: " + blockers[0].Message)
		s.state.RestUntil = s.stamp().Add(patience)
	}
}
