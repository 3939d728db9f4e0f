package caches

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// trim drops the bulk that nothing here reads. Its signature is client-go's.
func trim(object any) (any, error) {
	if meta, ok := object.(metav1.Object); ok {
		meta.SetManagedFields(nil)
	}
	if node, ok := object.(*corev1.Node); ok {
		// A node's metadata and spec stay whole, since patches are computed from them.
		node.Status.Images = nil
	}
	return object, nil
}
