package decide

import (
	"fmt"
	"slices"
	"time"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/statemachine"
)

// examineDraining stops at the first thing that is unfinished: pods, then volumes, then the proof.
func (s *step) examineDraining() {
	s.keepWithdrawn()
	if s.lacksSnapshot() {
		return
	}
	plan := s.plan(s.view.Snapshot)
	s.warn(plan.Warnings...)
	if plan.Left() > 0 {
		s.state.Removal.VolumesSince = time.Time{}
		s.movePods(plan)
	} else if s.volumesGone(plan) {
		s.confirmEmpty()
	}
}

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
	s.out.Moves, s.out.Blockers = pass.Moves, pass.Blockers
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

// withdraw takes the node out of service.
func (s *step) withdraw() {
	removal := s.state.Removal
	if removal.LeftLoadBalancers.IsZero() || v1alpha1.InLoadBalancers(s.out.Node) {
		removal.LeftLoadBalancers = s.stamp()
	}
	removal.Changed.Withdraw(s.out.Node)
}

// keepWithdrawn puts back what someone has taken off a node that is still leaving.
func (s *step) keepWithdrawn() {
	if node := s.view.Node; !node.Spec.Unschedulable {
		s.notify(ReasonCordonedAgain, fmt.Sprintf("uncordoning does not cancel a removal; to cancel: kubectl label node %s %s-", node.Name, v1alpha1.LabelPhase))
	}
	s.withdraw()
}
