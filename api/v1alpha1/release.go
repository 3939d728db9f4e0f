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
	ClearUrgency(node)
	delete(node.Annotations, AnnotationWaitForReplacement)
	delete(node.Annotations, AnnotationMaintenance)
	SetHeld(node, false)
	for _, key := range nodeKeys {
		if key.Writer.Sundown() {
			delete(key.Place.of(node), key.Name)
		}
	}
	return unreadable
}

// Released reports whether nothing that Sundown writes is left on the node. The keys that people write are theirs to remove.
func Released(node *corev1.Node) bool {
	ourTaint := func(t corev1.Taint) bool { return t.Key == TaintSealed || t.Key == TaintTerminable }
	ourKey := func(key NodeKey) bool {
		_, present := key.Place.of(node)[key.Name]
		return present && key.Writer.Sundown()
	}
	return !Held(node) && !slices.ContainsFunc(node.Spec.Taints, ourTaint) && !slices.ContainsFunc(nodeKeys, ourKey)
}
