package statemachine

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
	// MachineGoing and MachineRuns: the provider says so, after every earlier call has ended.
	MachineGoing, MachineRuns bool
	// ProviderRefuses: the provider's last answer is a definite no. Refused: the commit records such a no.
	ProviderRefuses, Refused bool
	// TerminateDue: the machine is not known to be going, so the provider is to be told to terminate it now.
	TerminateDue bool
	// TakenOver: another machine has been seen behind the Node since the request.
	TakenOver bool
	// DrainOnly: the reason for the removal never ends in a termination.
	DrainOnly bool
}
