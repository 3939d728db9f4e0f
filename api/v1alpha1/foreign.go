package v1alpha1

import (
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// ErrForeignRecord is wrapped by ReadState and ReadCommit for a record that was copied from another
// Node, as a restored backup does. Such a record is never acted on: see DiscardForeignRecords.
var ErrForeignRecord = errors.New("was written for another Node")

// foreign falls back on the record's age where it names no Node. A zero time says nothing.
func foreign(node *corev1.Node, named types.UID, written time.Time) bool {
	if named != "" {
		return named != node.UID
	}
	return !written.IsZero() && written.Before(node.CreationTimestamp.Time)
}

// firstWritten is the earliest of the record's times, since a release that checked no UID may have
// carried on with a copied record, and so added later ones.
func (s *State) firstWritten() time.Time {
	times := []time.Time{s.Since}
	if s.Request != nil {
		times = append(times, s.Request.At)
	}
	if s.Removal != nil {
		times = append(times, s.Removal.At)
	}
	if times = slices.DeleteFunc(times, time.Time.IsZero); len(times) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(times, time.Time.Compare)
}

// DiscardForeignRecords takes the records off a node after ErrForeignRecord, with the phase label and
// whatever else came with them, and returns the state to store in their place. They do not stay, because
// a rollback to the first release would act on them. A cordon stays: nothing shows that it is ours.
func DiscardForeignRecords(node *corev1.Node) State {
	copied, _ := readRecord[State](node, AnnotationState) // nil if only the commit is there
	leaving := PhaseOf(node).Leaving() || Committed(node)
	if copied != nil && copied.Removal != nil {
		leaving = true
		copied.Removal.Changed.UndoOutOfService(node)
	}
	SetSealed(node, false)
	SetWaiting(node, false)
	delete(node.Labels, LabelPhase)
	delete(node.Labels, LabelReason)
	delete(node.Labels, LabelMachine)
	delete(node.Annotations, AnnotationState)
	delete(node.Annotations, AnnotationCommit)
	if leaving {
		ClearUrgency(node)
		delete(node.Annotations, AnnotationDiscardLocalData) // it was about another machine's data
	}
	return State{Discarded: leaving}
}
