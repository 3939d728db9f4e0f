package decide

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/statemachine"
)

// cordon also takes the node out of the load balancers. While external traffic reaches a pod
// through this node alone it stays in them, but not for a pod that stays: that is never told to stop.
func cordon(in input) outcome {
	servesTraffic := in.state.Removal.LeftLoadBalancers.IsZero() && in.ServesLocalTraffic && v1alpha1.InLoadBalancers(in.next) && in.plan(in.Snapshot).Left() > 0
	return edit(func(d *draft) {
		removal := d.state.Removal
		if removal.Changed.WithdrawFromScheduling(d.next); servesTraffic {
			return
		}
		if removal.LeftLoadBalancers.IsZero() || v1alpha1.InLoadBalancers(d.next) {
			removal.LeftLoadBalancers = in.timestamp()
		}
		removal.Changed.WithdrawFromLoadBalancers(d.next)
	})
}

// keepCordoned puts back what someone has taken off a node that is still leaving.
func keepCordoned(in input) outcome {
	if in.Node.Spec.Unschedulable {
		return cordon(in)
	}
	return all(cordon(in), notify(ReasonCordonedAgain,
		fmt.Sprintf("uncordoning does not cancel a removal; to cancel: kubectl label node %s %s-", in.Node.Name, v1alpha1.LabelPhase)))
}

func evictPods(in input) outcome {
	return in.withPlan(func(plan drain.Plan) outcome {
		plan, reserved := reserveRoom(in, plan)
		return all(reserved, evict(in, plan))
	})
}

func evict(in input, plan drain.Plan) outcome {
	if plan.Left() == 0 {
		return notify(ReasonCaution, plan.Warnings...)
	}
	return all(notify(ReasonCaution, plan.Warnings...), edit(resetVolumeClock), movePods(in, plan))
}

// movePods asks for the plan's next moves, and waits.
func movePods(in input, plan drain.Plan) outcome {
	pass := plan.Next(in.Attempts)
	o := all(outcome{status: waiting, moves: pass.Moves, running: pass.Wanted, blockers: pass.Blockers}, notify(ReasonCaution, pass.Warnings...), in.wakeAt(pass.WakeAt))
	o = all(o, edit(func(d *draft) { d.state.Removal.AwaitsRollout = pass.AwaitsRollout }))
	// From here on the seal stays for the rest of the drain, or the pods would come back.
	if len(pass.BehindSeal) > 0 {
		sealed := seal(in)
		if o = all(o, sealed); sealed.status == done {
			o.moves = append(o.moves, pass.BehindSeal...)
		}
	}
	// These override budgets and markers, or cut a grace, so they must not rest on a deadline or a request that has since been withdrawn.
	forDeadline := func(m drain.Move) bool { return !m.Deadline.IsZero() }
	switch {
	case !slices.ContainsFunc(o.moves, forDeadline):
	case in.LiveVersion == "":
		return need(NeedLiveVersion)
	case in.LiveVersion != in.Node.ResourceVersion:
		o.moves = slices.DeleteFunc(o.moves, forDeadline)
	case pass.Enforcing:
		o = all(o, notify(ReasonDeadline, "the deadline is "+drain.Clock(in.state.Removal.Due())+", so pods are being evicted or deleted whatever their budgets and markers say"))
	}
	if pass.Unanswered && len(o.blockers) == 0 {
		// A new leader knows of no refusal yet, and should not unblock the node for the moment that it takes to learn.
		return all(o, outcome{status: unanswered})
	}
	return all(o, explainNotReady(in, o.blockers))
}

// explainNotReady adds to a more specific cause, and does not take its place in the label.
func explainNotReady(in input, others []drain.Blocker) outcome {
	if v1alpha1.NodeReady(in.Node) {
		return outcome{}
	}
	cause := v1alpha1.CauseEviction
	if len(others) > 0 {
		cause = drain.SortBlockers(slices.Clone(others))[0].Cause
	}
	return blocked(cause, "the node is not Ready, so its kubelet may not report that evicted pods have stopped; "+
		"each is waited for until drain.stuckAfter past its grace; check the machine, or set a deadline")
}

func resetVolumeClock(d *draft) { d.state.Removal.VolumesSince = time.Time{} }

func waitForVolumes(in input) outcome { return waitForDetach(in, in.plan(in.Snapshot).Attachments) }

// waitForDetach is done once the volumes have detached, or have had their time to.
func waitForDetach(in input, attachments []drain.Attachment) (o outcome) {
	since := cmp.Or(in.state.Removal.VolumesSince, in.timestamp())
	until := since.Add(in.settings().Drain.VolumeTimeout.Or(v1alpha1.DefaultVolumeTimeout))
	for _, attachment := range attachments {
		waits := all(blockedBy(attachment.Block(drain.Clock(until))), in.wakeAt(until))
		if in.reached(until) {
			waits = notify(ReasonCaution, fmt.Sprintf("VolumeAttachment %s outlasted drain.volumeTimeout, and is no longer waited for", attachment.Name))
		}
		o = all(o, waits, edit(func(d *draft) { d.state.Removal.VolumesSince = since }))
	}
	return o
}

// finishDrain goes straight on to the commit: if nothing holds the node, the live read just made is also the last.
func finishDrain(in input) outcome {
	steps := []step{emit("Drained", "no pod is left to wait for")}
	if !in.reason().Terminates {
		steps = append(steps, editStep(noteBootID))
	}
	if in.commit == nil {
		steps = append(steps, beforeCommit...)
	}
	return propose(statemachine.Finish, in.emptiness(), steps...)
}
