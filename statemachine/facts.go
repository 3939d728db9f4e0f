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
	Idle bool // the node's utilization is below the policy's threshold
	Due  bool // it has stayed so for long enough
	Safe bool // removing it strands no pod and overrides no protection

	Triggered         bool // a trigger is due, and nothing holds it back
	MaintenanceWanted bool // the node has the annotation that asks for it

	Requested bool // someone deleted the node, or set the label
	Cancelled bool // someone removed the label, or the reason for the removal has gone
	Deleting  bool // the Node has a deletionTimestamp, which nobody can take back
	TakenOver bool // another machine has been seen behind the Node since the request
	DrainOnly bool // the reason for the removal never ends in a termination

	PreflightPassed bool     // nothing is known that would stop the removal after its pods were disturbed
	HasSlot         bool     // the policy's limit allows one more drain, or the node needs no slot
	Sealed          bool     // the seal has been in place for long enough to hold
	Live            LiveRead // what the live read behind the seal found

	Committed    bool // the commit is stored, so a call to terminate the machine may have been made
	Refused      bool // the commit records that the provider refused
	TerminateDue bool // a terminate call is about to be made, which a pod on the node must stop even after the commit

	NodeReady       bool // the kubelet reports, so the machine cannot be gone
	ProviderRefuses bool // the provider's last answer is a definite no
	MachineGone     bool // the provider says so
	MachineGoing    bool // the provider says so, after every earlier call has ended
	MachineRuns     bool // likewise
}
