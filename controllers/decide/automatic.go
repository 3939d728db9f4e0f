package decide

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/room"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/text"
	"github.com/sundown-dev/sundown/internal/workload"
)

// This file says when a scale-down may remove a node.

// waitUntilSafe stops at the first kind of blocker that applies. The cheap and steady ones come first, so that
// most nodes need no fit check and are seldom rewritten.
func waitUntilSafe(in input) outcome {
	if o := all(waitForClocks(in), waitUntilEligible(in), waitForBrake(in)); o.status != done {
		return o
	}
	return waitUntilDispensable(in)
}

// waitUntilDispensable looks at the node's pods, and then at the rest of the cluster.
func waitUntilDispensable(in input) outcome {
	return in.withPlan(func(plan drain.Plan) outcome {
		spec := in.underutilized()
		protected := all(protections(in, plan), blockedBy(plan.Successor()...), blockedBy(workload.Outages(in.Workloads)...), waitForLocalData(in))
		if spec.CountFinishedPods && slices.ContainsFunc(plan.Pods, func(p drain.Pod) bool { return p.Treatment == drain.Ignore }) {
			protected = all(protected, blocked(v1alpha1.CauseLocalData,
				"finished pods and their logs are still here, and underutilized.countFinishedPods keeps them; delete those pods"))
		}
		if protected.status != done {
			return protected
		}
		if refusals := plan.Refusals(); len(refusals) > 0 {
			return all(protected, blockedBy(refusals...))
		}
		usage := in.usage()
		return all(protected, waitForRoom(in, room.Question{
			Automatic: true, Keep: int(ptr.Deref(spec.MinNodes, v1alpha1.DefaultMinNodes)), Policy: in.Policy.Name, Percent: usage.Percent, Empty: usage.Pods == 0,
		}))
	})
}

// protections forbid an automatic removal until its commit.
func protections(in input, plan drain.Plan) outcome {
	return all(blockedBy(plan.ProtectionsExcept(in.underutilized().DisposableVolumes)...), blockedBy(workload.Losses(in.Workloads)...))
}

// waitForClocks has the waits that end by themselves.
func waitForClocks(in input) outcome {
	spec := in.underutilized()
	o := all(
		in.waitUntil(in.Node.CreationTimestamp.Add(spec.MinNodeAge.Or(v1alpha1.DefaultMinNodeAge)), "the node is younger than underutilized.minNodeAge"),
		in.waitUntil(in.state.RestUntil, "its last automatic removal was given up, so the node is in a cooldown"),
		waitForCooldown(in),
	)
	if schedule, err := spec.Schedule(); err == nil {
		o = all(o, in.waitUntil(schedule.NextOpen(in.now), "none of underutilized.windows is open"))
	}
	return o
}

func (in input) waitUntil(t time.Time, why string) outcome {
	return in.blockedUntil(t, v1alpha1.CauseWindow, fmt.Sprintf("%s until %s; wait, or delete the node yourself", why, drain.Clock(t)))
}

func waitUntilEligible(in input) (o outcome) {
	if !v1alpha1.NodeReady(in.Node) {
		o = all(o, blocked(v1alpha1.CauseState, "the node is not Ready, so what runs on it is not known; fix it, or delete it yourself"))
	}
	if in.settings().Paused() {
		o = all(o, blocked(v1alpha1.CauseConcurrency, "policy "+in.Policy.Name+" starts no removals (maxConcurrent: 0); raise that"))
	}
	if _, err := in.underutilized().Schedule(); err != nil {
		o = all(o, blocked(v1alpha1.CauseWindow, fmt.Sprintf("policy %s: %v", in.Policy.Name, err)))
	}
	return o
}

// waitForRoom waits while the cluster cannot do without the node.
func waitForRoom(in input, q room.Question) (o outcome) {
	switch q.Node = in.Node.Name; {
	case in.Room == nil:
		return outcome{status: waiting, need: NeedRoom, question: q}
	case in.Room.Unanswered:
		return all(outcome{status: unanswered}, edit(func(d *draft) { d.chosen = v1alpha1.Waiting(in.Node) }))
	case in.Room.NotAlone:
		return all(blockedByOtherScaleDown(), edit(func(d *draft) { d.chosen = true }))
	case in.Room.Receives:
		return blocked(v1alpha1.CauseNoRoom, "the pods of emptier nodes, which go first, need this node's room; it is looked at again when they have moved")
	case in.Room.TooFew:
		return blocked(v1alpha1.CauseMinNodes, fmt.Sprintf("policy %s would have fewer than %s in service; add one, or lower underutilized.minNodes", q.Policy, text.Count(q.Keep, "node")))
	}
	for _, misfit := range in.Room.Misfits {
		o = all(o, blockedBy(misfit.Blocker()))
	}
	return o
}

func blockedByOtherScaleDown() outcome {
	return blocked(v1alpha1.CauseConcurrency, "the node is to be removed, but another automatic removal goes first, and only one moves pods at a time; wait for it")
}

// cancelIfScaleDownRuledOut follows the policy and the markers.
func cancelIfScaleDownRuledOut(in input) outcome {
	switch {
	case !in.underutilized().Removes():
		return cancelAutomatic(in, "the policy no longer removes underutilized nodes")
	case in.state.Phase == v1alpha1.PhaseTerminable && in.settings().Paused():
		// Left in the queue, it would keep every other policy's scale-down waiting.
		return cancelAutomatic(in, "the policy's maxConcurrent is 0")
	case in.state.Phase == v1alpha1.PhaseTerminable && waitForBrake(in).status != done:
		return cancelIfBlocked(in, waitForBrake(in))
	}
	return cancelIfBlocked(in, in.withPlan(func(plan drain.Plan) outcome { return protections(in, plan) }))
}
