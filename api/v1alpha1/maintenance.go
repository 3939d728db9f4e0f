package v1alpha1

import corev1 "k8s.io/api/core/v1"

// MaintenanceOf returns the text of the node's AnnotationMaintenance, and whether that asks for maintenance.
// Any text does, even none, but for one that plainly says no, such as "false".
func MaintenanceOf(node *corev1.Node) (text string, wanted bool) {
	setting := ReadSwitch(node.Annotations, AnnotationMaintenance)
	return node.Annotations[AnnotationMaintenance], setting != Unset && setting != Off
}

// KeptDrained reports whether the node is at the end of a removal that terminates nothing.
func (s *State) KeptDrained() bool {
	return s.Phase == PhaseDrained && s.Removal != nil && s.Removal.DrainOnly
}
