package decide

import (
	"fmt"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/health"
)

// This file is a node's part in the brake. The limiter counts the unhealthy nodes.

// noteJoining records that a new node has never been Ready, so that it is not taken for a broken one.
func noteJoining(in input) (o outcome) {
	ends := in.Node.CreationTimestamp.Add(health.JoinsWithin)
	joining := in.Policy != nil && in.Policy.Spec.RemovesAutomatically() && health.Joining(in.now, in.Node, in.state) && !in.reached(ends)
	if joining {
		o = in.wakeAt(ends)
	}
	return all(o, edit(func(d *draft) { d.state.Joining = joining }))
}

// waitForBrake gives no counts, or each node that failed or came back would rewrite all that wait.
func waitForBrake(in input) outcome {
	switch h := in.Health; {
	case h == nil:
		return need(NeedHealth)
	case !h.Braked:
		return outcome{}
	case h.Until.IsZero():
		return blocked(v1alpha1.CauseUnhealthy, fmt.Sprintf(
			"more nodes of policy %s are unhealthy than maxUnhealthy allows, which looks like an outage; fix them, raise that, or delete the node yourself", in.Policy.Name))
	default:
		return all(in.wakeAt(h.Until), blocked(v1alpha1.CauseUnhealthy, fmt.Sprintf(
			"too many nodes of policy %s were unhealthy lately, so nothing is removed automatically until %s; wait, or delete the node yourself", in.Policy.Name, drain.Clock(h.Until))))
	}
}

// waitForBrakeBeforeRepair keeps the machines of an outage's first nodes, which started before the others had failed.
func waitForBrakeBeforeRepair(in input) outcome {
	if t := in.ownTrigger(); t == nil || !t.Repairs() {
		return outcome{}
	}
	return waitForBrake(in)
}
