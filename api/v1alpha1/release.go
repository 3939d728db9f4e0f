package v1alpha1

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Release takes everything of Sundown's off the node, and undoes what its record says was changed.
// It returns the problem with a record that it could not read, and then has left those changes in place.
func Release(node *corev1.Node) (unreadable error) {
	state, unreadable := ReadState(node)
	if state.Removal != nil {
		state.Removal.Changed.Undo(node)
	}
	SetSealed(node, false)
	SetWaiting(node, false)
	for _, key := range []string{LabelPolicy, LabelPhase, LabelBlockedBy, LabelMachine} {
		delete(node.Labels, key)
	}
	for _, key := range []string{AnnotationDetail, AnnotationState, AnnotationCommit, AnnotationDeadline, AnnotationUrgent} {
		delete(node.Annotations, key)
	}
	node.Finalizers = slices.DeleteFunc(node.Finalizers, func(f string) bool { return f == Finalizer })
	return unreadable
}
