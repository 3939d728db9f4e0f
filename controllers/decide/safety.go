package decide

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/room"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/placement"
)

// unsafe returns why the node may not be removed unasked. It stops at the first kind of reason that
// applies: the cheap and steady ones come first, so that most nodes are neither surveyed nor rewritten.
func (s *step) unsafe(spec *v1alpha1.UnderutilizedSpec, usage placement.Usage) []drain.Blocker {
	if blockers := s.untimely(spec); len(blockers) > 0 {
		return blockers
	}
	plan := s.plan(s.view.Snapshot)
	blockers := slices.Concat(plan.Protections(), plan.Successor(), s.localData())
	if spec.CountFinishedPods && slices.ContainsFunc(plan.Pods, func(p drain.Pod) bool { return p.Treatment == drain.Ignore }) {
		blockers = append(blockers, drain.Block(v1alpha1.CauseLocalData,
			"finished pods and their logs are still here, and underutilized.countFinishedPods keeps them; delete those pods"))
	}
	if len(blockers) > 0 {
		return blockers
	}
	if blockers := plan.Refusals(); len(blockers) > 0 {
		return blockers
	}
	return s.lackOfRoom(room.Question{
		Automatic: true, Alone: usage.Pods > 0,
		Keep: int(ptr.Deref(spec.MinNodes, v1alpha1.DefaultMinNodes)), Policy: s.view.Policy.Name,
	})
}

// untimely returns why now is not the time.
func (s *step) untimely(spec *v1alpha1.UnderutilizedSpec) []drain.Blocker {
	var blockers []drain.Blocker
	until := func(t time.Time, why string) {
		if !s.reached(t) {
			blockers = append(blockers, drain.Block(v1alpha1.CauseWindow, fmt.Sprintf("%s until %s; wait, or delete the node yourself", why, drain.Clock(t))))
		}
	}
	node := s.view.Node
	if !v1alpha1.NodeReady(node) {
		blockers = append(blockers, drain.Block(v1alpha1.CauseState, "the node is not Ready, so what runs on it is not known; mend it, or delete it yourself"))
	}
	if s.paused() {
		blockers = append(blockers, drain.Block(v1alpha1.CauseConcurrency, "policy "+s.view.Policy.Name+" starts no removals (maxConcurrent: 0); raise that"))
	}
	until(node.CreationTimestamp.Add(spec.MinNodeAge.Or(v1alpha1.DefaultMinNodeAge)), "the node is younger than underutilized.minNodeAge")
	until(s.state.RestUntil, "its last automatic removal was given up, so the node rests")
	if schedule, err := spec.Schedule(); err != nil {
		blockers = append(blockers, drain.Block(v1alpha1.CauseWindow, fmt.Sprintf("policy %s: %v", s.view.Policy.Name, err)))
	} else {
		until(schedule.NextOpen(s.now), "none of underutilized.windows is open")
	}
	return blockers
}

// lackOfRoom returns why the cluster cannot do without the node.
func (s *step) lackOfRoom(q room.Question) []drain.Blocker {
	q.Node = s.view.Node.Name
	if s.lacks(NeedRoom, s.view.Room == nil) {
		s.out.Question = q
		return nil
	}
	var blockers []drain.Blocker
	if s.view.Room.TooFew {
		blockers = append(blockers, drain.Block(v1alpha1.CauseMinNodes,
			fmt.Sprintf("policy %s would have fewer than %d nodes in service; add one, or lower underutilized.minNodes", q.Policy, q.Keep)))
	}
	if s.view.Room.NotAlone {
		blockers = append(blockers, drain.Block(v1alpha1.CauseConcurrency, "another automatic removal is moving pods, and only one may at a time; wait for it"))
	}
	for _, misfit := range s.view.Room.Misfits {
		blockers = append(blockers, misfit.Blocker())
	}
	return blockers
}

// mayStart is the last look before the cordon, when the node's turn has come.
func (s *step) mayStart() bool {
	switch spec := s.underutilized(); {
	case s.automatic():
		usage := s.usage()
		if !usage.Below(spec.Threshold()) {
			s.callOff("the node is no longer underutilized")
		} else if blockers := drain.SortBlockers(s.unsafe(spec, usage)); len(blockers) > 0 {
			s.callOff(blockers[0].Message)
		}
	case s.settings().WaitForRoom && s.plan(s.view.Snapshot).Left() > 0:
		s.out.Blockers = s.lackOfRoom(room.Question{})
	}
	return !s.facts.Cancelled && len(s.out.Blockers) == 0 && s.out.Need == NeedNothing
}
