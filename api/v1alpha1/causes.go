package v1alpha1

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Cause is why a node waits: the value of LabelBlockedBy.
type Cause string

// The causes. Each has a row in the table below.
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
	CauseRescheduling     Cause = "Rescheduling"
	CauseReplacement      Cause = "Replacement"
	CauseUnhealthy        Cause = "Unhealthy"
)

// Change is a kind of change, elsewhere in the cluster, that can end a wait. Every node is also looked at again
// when it, its policy, its pods or its VolumeAttachments change, and when a timer or a call of its own ends.
type Change string

// The kinds of change.
const (
	NodeChanged Change = "node"
	// CopyHolderAdded is a node that has become one that can keep a copy of a volume.
	CopyHolderAdded   Change = "copy holder"
	SundownPodChanged Change = "Sundown's pod"
	// VolumeChanged is a PersistentVolume or a claim.
	VolumeChanged Change = "volume"
	// BudgetChanged is a PodDisruptionBudget, or a Deployment that could surge past one.
	BudgetChanged Change = "budget"
	// JobChanged is an edit of a Job's spec.
	JobChanged Change = "job"
	// WorkloadChanged is the owner of a pod, or another of its pods.
	WorkloadChanged Change = "workload"
)

type causeRow struct {
	cause Cause
	// expected is set for a wait that a policy or a hold asks for. Its Event is Normal, and any other's a Warning.
	expected bool
	// patient is set if the wait does not count towards an automatic removal's giveUpAfter.
	patient bool
	wokenBy []Change
}

// causes is the table of blockers, in order of rank. Of several, the label shows the earliest here:
// those that need a person come before those that pass by themselves.
var causes = []causeRow{
	{cause: CauseState},
	{cause: CauseHold, expected: true},
	{cause: CauseAdmission},
	{cause: CauseProvider},
	{cause: CauseNoSuccessor, wokenBy: []Change{NodeChanged, SundownPodChanged}},
	{cause: CauseDoNotDisrupt},
	{cause: CauseBarePod, wokenBy: []Change{JobChanged}},
	{cause: CauseDisruptionBudget, wokenBy: []Change{BudgetChanged}},
	{cause: CauseEviction},
	{cause: CauseFinalizer},
	{cause: CauseLocalData, wokenBy: []Change{VolumeChanged, CopyHolderAdded}},
	{cause: CauseUnhealthy, patient: true},
	{cause: CauseRescheduling, expected: true, wokenBy: []Change{WorkloadChanged}},
	{cause: CauseReplacement, expected: true},
	{cause: CauseMinNodes, expected: true, patient: true},
	{cause: CauseNoRoom, expected: true},
	{cause: CauseWindow, expected: true, patient: true},
	{cause: CauseSurge, expected: true},
	{cause: CauseVolume, expected: true},
	{cause: CauseLoadBalancer, expected: true, patient: true},
	{cause: CauseConcurrency, expected: true, patient: true},
}

// Causes lists every cause, in order of rank.
func Causes() []Cause { return causesWhere(func(causeRow) bool { return true }) }

// Wakes lists the causes that the change can end.
func (c Change) Wakes() []Cause {
	return causesWhere(func(row causeRow) bool { return slices.Contains(row.wokenBy, c) })
}

// EventType is the severity of the Event that reports the cause.
func (c Cause) EventType() string {
	if slices.Contains(causesWhere(func(row causeRow) bool { return row.expected }), c) {
		return corev1.EventTypeNormal
	}
	return corev1.EventTypeWarning
}

// Stalls reports whether the wait counts towards an automatic removal's giveUpAfter.
func (c Cause) Stalls() bool {
	return !slices.Contains(causesWhere(func(row causeRow) bool { return row.patient }), c)
}

func causesWhere(matches func(causeRow) bool) (found []Cause) {
	for _, row := range causes {
		if matches(row) {
			found = append(found, row.cause)
		}
	}
	return found
}

// BlockedBy returns the cause that the node's label shows, or "" if it is not blocked.
func BlockedBy(node *corev1.Node) Cause { return Cause(node.Labels[LabelBlockedBy]) }
