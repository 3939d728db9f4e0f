package statemachine

import "github.com/sundown-dev/sundown/api/v1alpha1"

// Event names a reason to change phase.
type Event string

// The events.
const (
	Cancel    Event = "cancel"
	Request   Event = "request"
	Mark      Event = "mark"
	Unmark    Event = "unmark"
	Expire    Event = "expire"
	Vanish    Event = "vanish"
	Admit     Event = "admit"
	Finish    Event = "finish"
	Reopen    Event = "reopen"
	Terminate Event = "terminate"
	TakeOver  Event = "take_over"
)

// LiveRead is what a read of the node's pods, past every cache, found.
type LiveRead int

// The results of a live read.
const (
	NotRead LiveRead = iota
	FoundNothing
	FoundPods
)

// Facts is what the guards look at. The zero value permits no transition but Unmark.
type Facts struct {
	// Idle: the node's utilization is below the policy's threshold.
	Idle bool
	// Due: it has stayed so for long enough.
	Due bool
	// Safe: removing it strands no pod and overrides no protection.
	Safe bool
	// Requested: someone deleted the node, or set the label.
	Requested bool
	// Cancelled: someone removed the label, or the reason for the removal has gone.
	Cancelled bool
	// Deleting: the Node has a deletionTimestamp, which nobody can take back.
	Deleting bool
	// PreflightPassed: nothing is known that would stop the removal after its pods were disturbed.
	PreflightPassed bool
	// HasSlot: the policy's limit allows one more drain, or the node needs no slot.
	HasSlot bool
	// Sealed: the seal has been in place for long enough to hold.
	Sealed bool
	// Live is what the live read behind the seal found.
	Live LiveRead
	// Committed: the commit is stored, so a call to terminate the machine may have been made.
	Committed bool
	// NodeReady: the kubelet reports, so the machine cannot be gone.
	NodeReady bool
	// MachineGone: the provider says so.
	MachineGone bool
	// TerminateDue: the machine is not known to be going, so the provider is to be told to terminate it now.
	TerminateDue bool
	// TakenOver: another machine has been seen behind the Node since the request.
	TakenOver bool
}

type rule struct {
	event Event
	from  []v1alpha1.Phase
	to    v1alpha1.Phase
	when  string
	guard func(Facts) bool
}

// rules is the table. Where the guards of several rules hold, the first wins: people come before
// automation, and a cancel before progress.
var rules = []rule{
	{
		Cancel, []v1alpha1.Phase{v1alpha1.PhaseTerminable, v1alpha1.PhaseDraining, v1alpha1.PhaseDrained}, v1alpha1.PhaseInService,
		"the label is removed, before the commit",
		func(f Facts) bool { return f.Cancelled && !f.Committed && !f.Deleting },
	},
	{
		Request, []v1alpha1.Phase{v1alpha1.PhaseInService, v1alpha1.PhaseUnderutilized}, v1alpha1.PhaseTerminable,
		"someone deletes the node or sets the label",
		func(f Facts) bool { return f.Requested || f.Deleting },
	},
	{
		Mark, []v1alpha1.Phase{v1alpha1.PhaseInService}, v1alpha1.PhaseUnderutilized,
		"its utilization falls below the policy's threshold",
		func(f Facts) bool { return f.Idle },
	},
	{
		Unmark, []v1alpha1.Phase{v1alpha1.PhaseUnderutilized}, v1alpha1.PhaseInService,
		"its utilization rises again, or the label is removed",
		func(f Facts) bool { return !f.Idle || f.Cancelled },
	},
	{
		Expire, []v1alpha1.Phase{v1alpha1.PhaseUnderutilized}, v1alpha1.PhaseTerminable,
		"it stayed so for `terminateAfter`, and removing it is safe",
		func(f Facts) bool { return f.Due && f.Safe },
	},
	{
		Vanish, []v1alpha1.Phase{v1alpha1.PhaseTerminable, v1alpha1.PhaseDraining}, v1alpha1.PhaseTerminated,
		"the node is not Ready, and the provider reports the machine gone already",
		func(f Facts) bool { return f.MachineGone && !f.NodeReady },
	},
	{
		Admit, []v1alpha1.Phase{v1alpha1.PhaseTerminable}, v1alpha1.PhaseDraining,
		"it passes the preflight and gets a slot",
		func(f Facts) bool { return f.PreflightPassed && f.HasSlot },
	},
	{
		Finish, []v1alpha1.Phase{v1alpha1.PhaseDraining}, v1alpha1.PhaseDrained,
		"it is sealed, and a live read shows nothing left to wait for",
		func(f Facts) bool { return f.Sealed && f.Live == FoundNothing },
	},
	{
		Reopen, []v1alpha1.Phase{v1alpha1.PhaseDrained}, v1alpha1.PhaseDraining,
		"the live read before the commit, or before a call to terminate the machine, finds a pod",
		func(f Facts) bool { return f.Live == FoundPods && (!f.Committed || f.TerminateDue) },
	},
	{
		Terminate, []v1alpha1.Phase{v1alpha1.PhaseDrained}, v1alpha1.PhaseTerminated,
		"the provider reports the machine gone; then the Node is deleted",
		func(f Facts) bool { return f.Committed && f.MachineGone },
	},
	{
		TakeOver, []v1alpha1.Phase{v1alpha1.PhaseTerminated}, v1alpha1.PhaseDrained,
		"another machine takes over the Node before it is deleted",
		func(f Facts) bool { return f.TakenOver },
	},
}

// Transition is one edge of the table.
type Transition struct {
	Event    Event
	From, To v1alpha1.Phase
	// When describes the guard, for the manual.
	When string
}

// Transitions lists every legal transition.
func Transitions() []Transition {
	var all []Transition
	for _, r := range rules {
		for _, from := range r.from {
			all = append(all, Transition{Event: r.event, From: from, To: r.to, When: r.when})
		}
	}
	return all
}
