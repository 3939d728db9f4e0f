package decide

import (
	"fmt"
	"time"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/statemachine"
)

// examineDraining stops at the first thing that is unfinished: pods, then volumes, then the proof.
func (s *step) examineDraining() {
	if s.lacksSnapshot() {
		return
	}
	s.keepWithdrawn()
	plan := s.plan(s.view.Snapshot)
	s.warn(plan.Warnings...)
	if plan.Left() > 0 {
		s.state.Removal.VolumesSince = time.Time{}
		s.movePods(plan)
		s.blockIfNotReady()
	} else if s.volumesGone(plan) {
		s.confirmEmpty()
	}
}

// blockIfNotReady explains why pods that were told to stop may stay for all of their grace, and longer.
// It adds to a more specific cause, and does not take its place in the label.
func (s *step) blockIfNotReady() {
	if s.facts.NodeReady {
		return
	}
	cause := v1alpha1.CauseEviction
	if s.out.Blockers = drain.SortBlockers(s.out.Blockers); len(s.out.Blockers) > 0 {
		cause = s.out.Blockers[0].Cause
	}
	s.block(cause, "the node is not Ready, so its kubelet may not report that evicted pods have stopped; "+
		"each is waited for until drain.stuckAfter past its grace; check the machine, or set a deadline")
}

// volumesGone reports whether the node's volumes have detached, or have had their time to.
func (s *step) volumesGone(plan drain.Plan) bool {
	if len(plan.Attachments) == 0 {
		return true
	}
	removal := s.state.Removal
	if removal.VolumesSince.IsZero() {
		removal.VolumesSince = s.stamp()
	}
	until := removal.VolumesSince.Add(s.settings().Drain.VolumeTimeout.Or(v1alpha1.DefaultVolumeTimeout))
	timedOut := s.reached(until)
	for _, attachment := range plan.Attachments {
		if timedOut {
			s.warn(fmt.Sprintf("VolumeAttachment %s outlasted drain.volumeTimeout, and is no longer waited for", attachment.Name))
		} else {
			s.out.Blockers = append(s.out.Blockers, attachment.Block(drain.Clock(until)))
		}
	}
	return timedOut
}

// confirmEmpty seals the node and, once the seal holds, looks past the cache for pods.
func (s *step) confirmEmpty() {
	if !s.maySeal() || !s.seal() || s.lacks(NeedLivePods, s.view.Live == nil) {
		return
	}
	live := *s.view.Live
	live.Settings = drain.Settings{DrainSpec: s.settings().Drain, Namespace: s.view.Namespace}
	s.facts.Live = statemachine.FoundNothing
	if s.plan(&live).Left() > 0 {
		s.facts.Live = statemachine.FoundPods
		// Such a pod can come and go between two events, if the watch has to list afresh.
		s.wakeAt(s.now.Add(recheckLiveAfter))
	}
}

const recheckLiveAfter = 10 * time.Second

// maySeal makes an empty node wait while too many are sealed. One with pods to keep away never waits: they may have a deadline.
func (s *step) maySeal() bool {
	node := s.view.Node
	if v1alpha1.Sealed(node) || v1alpha1.Urgent(node) {
		return true
	}
	if s.lacks(NeedSeal, s.view.MaySeal == nil) {
		return false
	}
	if !*s.view.MaySeal {
		blocker := drain.Block(v1alpha1.CauseConcurrency, fmt.Sprintf(
			"as many nodes are sealed as --max-sealed allows; wait, raise that, or skip the queue: kubectl annotate node %s %s=true",
			node.Name, v1alpha1.AnnotationUrgent))
		blocker.Object = "the sealed nodes" // so that it is news after a wait for a slot
		s.out.Blockers = append(s.out.Blockers, blocker)
	}
	return *s.view.MaySeal
}

// seal puts the seal on, and reports whether it holds yet.
func (s *step) seal() bool {
	v1alpha1.SetSealed(s.out.Node, true)
	s.facts.Sealed = v1alpha1.Sealed(s.view.Node) && !s.view.SealHoldsAt.IsZero() && s.reached(s.view.SealHoldsAt)
	return s.facts.Sealed
}
