package v1alpha1

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
)

// Phase is how far a node's removal has got: the value of LabelPhase.
type Phase string

// The phases, in order. A node in service has no label.
const (
	PhaseInService     Phase = ""
	PhaseUnderutilized Phase = "underutilized"
	PhaseTerminable    Phase = "terminable"
	PhaseDraining      Phase = "draining"
	PhaseDrained       Phase = "drained"
	PhaseTerminated    Phase = "terminated"
)

// Phases lists the phases that a label can hold, in order.
func Phases() []Phase {
	return []Phase{PhaseUnderutilized, PhaseTerminable, PhaseDraining, PhaseDrained, PhaseTerminated}
}

// PhaseOf returns the phase that the node's label shows.
func PhaseOf(node *corev1.Node) Phase { return Phase(node.Labels[LabelPhase]) }

// Leaving reports whether a removal has been asked for or is under way.
func (p Phase) Leaving() bool { return p == PhaseTerminable || p.Disruptive() || p == PhaseTerminated }

// Disruptive reports whether a node in this phase is cordoned while its machine still runs.
func (p Phase) Disruptive() bool { return p == PhaseDraining || p == PhaseDrained }

// Describe names the phase for people, to whom an empty label means nothing.
func (p Phase) Describe() string {
	if p == PhaseInService {
		return "in service"
	}
	return string(p)
}

// Reason is why a node leaves: the value of LabelReason.
type Reason string

// Sundown's own reasons. Any other is the name of a trigger.
const (
	ReasonMaintenance   Reason = "Maintenance"
	ReasonRequested     Reason = "Requested"
	ReasonUnderutilized Reason = "Underutilized"
)

// ReasonOf returns the reason that the node's label shows. A request made by label has none at first.
func ReasonOf(node *corev1.Node) Reason {
	return cmp.Or(Reason(node.Labels[LabelReason]), ReasonRequested)
}
