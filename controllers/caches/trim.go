package caches

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/internal/surge"
)

// trimAny drops the bulk that nothing here reads. Its signature is client-go's.
func (t podTrimmer) trimAny(object any) (any, error) {
	if meta, ok := object.(metav1.Object); ok {
		meta.SetManagedFields(nil)
	}
	switch o := object.(type) {
	case *corev1.Pod:
		t.trim(o)
	case *corev1.Node:
		trimNode(o)
	case *corev1.Service:
		o.Labels, o.Annotations, o.Status = nil, nil, corev1.ServiceStatus{}
		o.Spec = corev1.ServiceSpec{
			Selector: o.Spec.Selector, ExternalTrafficPolicy: o.Spec.ExternalTrafficPolicy, PublishNotReadyAddresses: o.Spec.PublishNotReadyAddresses,
		}
	case *appsv1.Deployment:
		o.Annotations, o.Spec.Template.Spec = surge.Annotations(o), corev1.PodSpec{}
	case *appsv1.ReplicaSet:
		o.Labels, o.Annotations, o.Spec = nil, nil, appsv1.ReplicaSetSpec{Replicas: o.Spec.Replicas}
	case *appsv1.StatefulSet:
		o.Labels, o.Annotations = nil, nil
		o.Spec = appsv1.StatefulSetSpec{Replicas: o.Spec.Replicas, PodManagementPolicy: o.Spec.PodManagementPolicy, MinReadySeconds: o.Spec.MinReadySeconds}
	case *batchv1.Job:
		o.Labels, o.Annotations, o.Spec.Selector, o.Spec.Template = nil, nil, nil, corev1.PodTemplateSpec{}
	case *storagev1.CSINode:
		o.Annotations, o.OwnerReferences = nil, nil
	}
	return object, nil
}
