// Package reasons is the table of why nodes leave. All that differs from one reason to another is a
// column here, so no other package asks which reason a removal has.
package reasons

import "github.com/sundown-dev/sundown/api/v1alpha1"

// Rules is one reason's row.
type Rules struct {
	Name v1alpha1.Reason
	// Terminates is false of a removal that ends with the drain.
	Terminates bool
	// Shrinks is set if the machine is never replaced, whatever afterDelete says.
	Shrinks bool
	// TakesDeadline is set if the node's deadline applies, or else the policy's.
	TakesDeadline bool
	// QueueRank orders the nodes that wait for a slot. The lowest goes first.
	QueueRank int
	// Automatic is set if Sundown starts the removal, and so also cancels it: when the node is protected or no
	// longer eligible, and when it stays blocked.
	Automatic bool
	// GivesWayToRequest is set if a delete of the node turns the removal into a request.
	GivesWayToRequest bool
	// Verifies is set if a workload's pods leave in turn, and the machine goes only after their replacements run.
	Verifies bool
	// OneAtATime is set if only one such node in the cluster may be moving pods.
	OneAtATime bool
}

// The table.
var (
	Requested     = Rules{Name: v1alpha1.ReasonRequested, Terminates: true, TakesDeadline: true}
	Underutilized = Rules{Name: v1alpha1.ReasonUnderutilized, Terminates: true, Shrinks: true, QueueRank: 1, Automatic: true, GivesWayToRequest: true, Verifies: true, OneAtATime: true}
)

// Of returns the removal's row. Without a removal, a node can only be about to be requested.
func Of(removal *v1alpha1.Removal) Rules {
	if removal != nil && removal.Automatic {
		return Underutilized
	}
	return Requested
}

// Record makes this the removal's reason.
func (r Rules) Record(removal *v1alpha1.Removal) { removal.Automatic = r.Automatic }
