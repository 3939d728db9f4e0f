package drain

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Finished reports whether the pod has run to its end.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Stays reports whether the pod belongs to its node, and ends with it.
func Stays(pod *corev1.Pod) bool { return whyStays(pod) != "" }

// Ready reports whether the pod serves.
func Ready(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func whyStays(pod *corev1.Pod) string {
	switch {
	case metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey):
		return "mirror pod"
	case controlledBy(pod, "DaemonSet") != nil:
		return "DaemonSet"
	}
	return ""
}

func controlledBy(object metav1.Object, kind string) *metav1.OwnerReference {
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil && owner.Kind == kind {
		return owner
	}
	return nil
}

func nameOf(object metav1.Object) string { return object.GetNamespace() + "/" + object.GetName() }
