package decide

import (
	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/placeholder"
)

// reserveRoom returns the plan with its pods held back until each has a placeholder on another node. The pods of a
// node that is not Ready serve nobody, and those under an urgent trigger have no time, so they do not wait.
func reserveRoom(in input, plan drain.Plan) (drain.Plan, outcome) {
	until := plan.RoomAwaitedUntil()
	switch {
	case !in.settings().Drain.ReserveRoom || in.reason().Verifies || in.state.Removal.Urgent || !v1alpha1.NodeReady(in.Node) || plan.Left() == 0:
		return plan, outcome{}
	case in.Placeholders == nil:
		return plan, need(NeedPlaceholders)
	}
	r := in.Placeholders.Reserve(plan.Displaced(in.Attempts), placeholder.Options{Namespace: in.Namespace, Image: in.PlaceholderImage, Node: in.Node, Policy: in.Policy})
	plan = plan.Reserved(r.Placeholders)
	if !until.IsZero() && in.reached(until) {
		// The room that was found stays reserved.
		o := outcome{placeholders: &placeholder.Wanted{Keep: r.Keep}}
		if len(in.Placeholders.Existing) > 0 && len(r.Blockers) > 0 {
			o = all(o, notify(ReasonCaution, "the deadline has ended the wait for room, so some pods may be Pending"))
		}
		return plan, o
	}
	o := all(outcome{placeholders: &r.Wanted}, blockedBy(r.Blockers...), in.wakeAt(until))
	if len(r.Blockers) == 0 {
		return plan, o
	}
	return plan.Paused(in.Attempts), o
}
