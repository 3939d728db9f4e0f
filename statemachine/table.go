package statemachine

import "slices"

// Event names a reason to change state.
type Event string

// The events.
const (
	Cancel    Event = "cancel"
	Request   Event = "request"
	Maintain  Event = "maintain"
	Trigger   Event = "trigger"
	Mark      Event = "mark"
	Unmark    Event = "unmark"
	Expire    Event = "expire"
	Vanish    Event = "vanish"
	Admit     Event = "admit"
	Finish    Event = "finish"
	Reopen    Event = "reopen"
	Commit    Event = "commit"
	Refuse    Event = "refuse"
	Resume    Event = "resume"
	Lift      Event = "lift"
	Terminate Event = "terminate"
	TakeOver  Event = "take_over"
)

// State is a phase, or the part of one in which the node has a commit.
type State string

// The states. Committed and Refused have the phase drained, and DrainingCommitted has the phase draining.
const (
	InService         State = "in_service"
	Underutilized     State = "underutilized"
	Terminable        State = "terminable"
	Draining          State = "draining"
	Drained           State = "drained"
	Committed         State = "committed"
	Refused           State = "refused"
	DrainingCommitted State = "draining_committed"
	Terminated        State = "terminated"
)

// Rule is one row of the table.
type Rule struct {
	Event Event
	Edges []Edge
	// When describes the guard, for the manual.
	When  string
	guard func(Facts) bool
}

// Edge is one change of state.
type Edge struct{ From, To State }

// Rules returns the table.
func Rules() []Rule { return slices.Clone(rules) }

var rules = []Rule{{
	Cancel, []Edge{{Terminable, InService}, {Draining, InService}, {Drained, InService}},
	"the label is removed, or the reason for the removal goes, before the commit",
	func(f Facts) bool { return f.Cancelled && !f.Committed && !f.Deleting },
}, {
	Request, []Edge{{InService, Terminable}, {Underutilized, Terminable}},
	"someone deletes the node or sets the label",
	func(f Facts) bool { return f.Requested || f.Deleting },
}, {
	Maintain, []Edge{{InService, Terminable}, {Underutilized, Terminable}},
	"someone sets the annotation for maintenance",
	func(f Facts) bool { return f.MaintenanceWanted },
}, {
	Trigger, []Edge{{InService, Terminable}, {Underutilized, Terminable}},
	"it has matched a trigger for long enough, and nothing holds that back",
	func(f Facts) bool { return f.Triggered },
}, {
	Mark, []Edge{{InService, Underutilized}},
	"its utilization falls below the policy's threshold",
	func(f Facts) bool { return f.Idle },
}, {
	Unmark, []Edge{{Underutilized, InService}},
	"its utilization rises again, or the label is removed",
	func(f Facts) bool { return !f.Idle || f.Cancelled },
}, {
	Expire, []Edge{{Underutilized, Terminable}},
	"it stayed so for `terminateAfter`, and removing it is safe",
	func(f Facts) bool { return f.Due && f.Safe },
}, {
	Vanish, []Edge{{Terminable, Terminated}, {Draining, Terminated}, {DrainingCommitted, Terminated}},
	"the node is not Ready, and the provider reports the machine gone already",
	func(f Facts) bool { return f.MachineGone && !f.NodeReady },
}, {
	Admit, []Edge{{Terminable, Draining}},
	"it passes the preflight and gets a slot",
	func(f Facts) bool { return f.PreflightPassed && f.HasSlot },
}, {
	Finish, []Edge{{Draining, Drained}, {DrainingCommitted, Committed}},
	"it is sealed, and a live read shows nothing left to wait for",
	func(f Facts) bool { return f.Sealed && f.Live == FoundNothing },
}, {
	Reopen, []Edge{{Drained, Draining}, {Committed, DrainingCommitted}},
	"the live read before the commit, or before a call to terminate the machine, finds a pod",
	func(f Facts) bool { return f.Live == FoundPods && (!f.Committed || f.TerminateDue) },
}, {
	Commit, []Edge{{Drained, Committed}},
	"nothing holds it and it is still sealed and empty, or its machine has gone",
	func(f Facts) bool { return (f.Sealed && f.Live == FoundNothing) || f.MachineGone },
}, {
	Refuse, []Edge{{Committed, Refused}},
	"the provider refuses to terminate the machine",
	func(f Facts) bool { return f.ProviderRefuses },
}, {
	Resume, []Edge{{Refused, Committed}},
	"every call has ended, and the machine is terminating all the same",
	func(f Facts) bool { return f.MachineGoing },
}, {
	Lift, []Edge{{Refused, Drained}},
	"every call has ended, and the machine still runs",
	func(f Facts) bool { return f.MachineRuns },
}, {
	Terminate, []Edge{{Committed, Terminated}, {Refused, Terminated}},
	"the provider reports the machine gone; then the Node is deleted",
	func(f Facts) bool { return f.MachineGone },
}, {
	TakeOver, []Edge{{Committed, Drained}, {Refused, Drained}, {DrainingCommitted, Draining}, {Terminated, Drained}},
	"another machine takes over the Node, which lifts the commit",
	func(f Facts) bool { return f.TakenOver },
}}

// mayEnter guards every rule. It is all that keeps a drain-only removal from a termination.
func mayEnter(to State, f Facts) bool { return !f.DrainOnly || (to != Committed && to != Terminated) }
