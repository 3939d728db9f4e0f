package placement

import corev1 "k8s.io/api/core/v1"

// Serving reports whether pods can count on the node: it is Ready, schedulable and not leaving.
func Serving(node *corev1.Node) bool { return roleOf(node) == target }
