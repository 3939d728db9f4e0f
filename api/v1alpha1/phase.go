package v1alpha1

import corev1 "k8s.io/api/core/v1"

// Phase is how far a node is on its way out: the value of LabelPhase.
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

// Cause is why a node waits: the value of LabelBlockedBy.
type Cause string

// The causes.
const (
	CauseConcurrency      Cause = "Concurrency"
	CauseHold             Cause = "Hold"
	CauseAdmission        Cause = "Admission"
	CauseDisruptionBudget Cause = "DisruptionBudget"
	CauseDoNotDisrupt     Cause = "DoNotDisrupt"
	CauseBarePod          Cause = "BarePod"
	CauseEviction         Cause = "Eviction"
	CauseFinalizer        Cause = "Finalizer"
	CauseVolume           Cause = "Volume"
	CauseLocalData        Cause = "LocalData"
	CauseLoadBalancer     Cause = "LoadBalancer"
	CauseSurge            Cause = "Surge"
	CauseNoSuccessor      Cause = "NoSuccessor"
	CauseProvider         Cause = "Provider"
	CauseNoRoom           Cause = "NoRoom"
	CauseMinNodes         Cause = "MinNodes"
	CauseWindow           Cause = "Window"
	CauseState            Cause = "State"
)

// Causes lists every cause. Of several, the label shows the earliest here: those that need a
// person come before those that pass by themselves.
func Causes() []Cause {
	return []Cause{
		CauseState, CauseHold, CauseAdmission, CauseProvider, CauseNoSuccessor, CauseDoNotDisrupt,
		CauseBarePod, CauseDisruptionBudget, CauseEviction, CauseFinalizer, CauseLocalData, CauseMinNodes,
		CauseNoRoom, CauseWindow, CauseSurge, CauseVolume, CauseLoadBalancer, CauseConcurrency,
	}
}

// BlockedBy returns the cause that the node's label shows, or "" if it is not blocked.
func BlockedBy(node *corev1.Node) Cause { return Cause(node.Labels[LabelBlockedBy]) }
