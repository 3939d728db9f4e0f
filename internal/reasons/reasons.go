// Package reasons is the table of why nodes leave. All that differs from one reason to another is a
// column here, so no other package asks which reason a removal has.
package reasons

import "github.com/sundown-dev/sundown/api/v1alpha1"

// Basis is what a removal rests on. It is cancelled when that goes.
type Basis int

// The bases, in order of rank. Until the commit, a reason replaces any whose basis comes later.
const (
	OnRequest Basis = iota
	OnAnnotation
	OnTrigger
	OnUtilization
)

// Rules is one reason's row.
type Rules struct {
	Name  v1alpha1.Reason
	Basis Basis
	// Terminates is false of a removal that ends with the drain.
	Terminates bool
	// Shrinks is set if the machine is never replaced. Otherwise a request goes by afterDelete.
	Shrinks bool
	// TakesDeadline is set if the node's deadline applies, or else the policy's.
	TakesDeadline bool
	// QueueRank orders the nodes that wait for a slot. The lowest goes first.
	QueueRank int
	// Automatic is set if Sundown starts the removal, and so also cancels it: when the node is protected or no
	// longer eligible and, if it would terminate, when it stays blocked.
	Automatic bool
	// WaitsForReplacement is what an unset waitForReplacement means.
	WaitsForReplacement bool
	// LeavesOneReady is set if the removal never takes its policy's last Ready node. A scale-down has minNodes instead.
	LeavesOneReady bool
	// Verifies is set if a workload's pods leave in turn, and the machine goes only after their replacements run.
	Verifies bool
	// OneAtATime is set if only one such node in the cluster may be moving pods.
	OneAtATime bool
}

// The table. A trigger's rows lack its name.
var (
	Requested        = Rules{Name: v1alpha1.ReasonRequested, Basis: OnRequest, Terminates: true, TakesDeadline: true}
	Maintenance      = Rules{Name: v1alpha1.ReasonMaintenance, Basis: OnAnnotation, TakesDeadline: true}
	drainingTrigger  = Rules{Basis: OnTrigger, QueueRank: 1, Automatic: true, LeavesOneReady: true}
	replacingTrigger = Rules{Basis: OnTrigger, Terminates: true, QueueRank: 1, Automatic: true, WaitsForReplacement: true}
	shrinkingTrigger = Rules{Basis: OnTrigger, Terminates: true, Shrinks: true, QueueRank: 1, Automatic: true, LeavesOneReady: true, Verifies: true}
	Underutilized    = Rules{Name: v1alpha1.ReasonUnderutilized, Basis: OnUtilization, Terminates: true, Shrinks: true, QueueRank: 2, Automatic: true, Verifies: true, OneAtATime: true}
)

// Trigger returns the row of the trigger with that name.
func Trigger(name string, terminates, shrinks bool) Rules {
	row := replacingTrigger
	if !terminates {
		row = drainingTrigger
	} else if shrinks {
		row = shrinkingTrigger
	}
	row.Name = v1alpha1.Reason(name)
	return row
}

// Of returns the removal's row. Without a removal, a node can only be about to be requested.
func Of(removal *v1alpha1.Removal) Rules {
	switch {
	case removal == nil:
		return Requested
	case removal.Reason == v1alpha1.ReasonMaintenance:
		return Maintenance
	case removal.Reason != "":
		return Trigger(string(removal.Reason), !removal.DrainOnly, removal.Shrinks)
	case removal.Automatic:
		return Underutilized
	}
	return Requested
}

// Record makes this the removal's reason.
func (r Rules) Record(removal *v1alpha1.Removal) {
	removal.Automatic, removal.DrainOnly, removal.Reason, removal.Shrinks = r.Automatic, !r.Terminates, "", false
	// The first release's records tell the other two reasons apart already.
	if r.Basis == OnAnnotation || r.Basis == OnTrigger {
		removal.Reason, removal.Shrinks = r.Name, r.Shrinks
	}
}

// TriggerName is "" for a reason that is no trigger.
func (r Rules) TriggerName() string {
	if r.Basis != OnTrigger {
		return ""
	}
	return string(r.Name)
}
