package drain

import (
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/utils/ptr"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// Finished reports whether the pod has succeeded or failed.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Stays reports whether the pod belongs to its node, and ends with it. It has no clock, so a
// protection that lasts for a time counts as in force.
func Stays(pod *corev1.Pod) bool { return whyStays(pod, time.Time{}) != "" }

// Moves reports whether a drain has to move the pod: it has neither finished, nor Stays.
func Moves(pod *corev1.Pod) bool { return !Finished(pod) && !Stays(pod) }

// Ready reports whether the pod's Ready condition is true.
func Ready(pod *corev1.Pod) bool {
	return conditionOf(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

func whyStays(pod *corev1.Pod, now time.Time) string {
	switch {
	case mirror(pod):
		return "mirror pod"
	case daemon(pod):
		return "DaemonSet"
	case isPlaceholder(pod):
		return "placeholder"
	case skipLabel(pod, now) != "":
		return "labelled " + skipLabel(pod, now) + "=" + v1alpha1.DrainSkip
	}
	return ""
}

func mirror(pod *corev1.Pod) bool {
	return metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey)
}

// daemon is also true of a pod that says that it is like a DaemonSet's.
func daemon(pod *corev1.Pod) bool {
	return controlledBy(pod, "DaemonSet") != nil || optsIn(pod, autoscalerDaemonPod)
}

// arrivedAfter reports whether the pod came to its node after that time.
func arrivedAfter(pod *corev1.Pod, t time.Time) bool {
	return !t.IsZero() && (pod.CreationTimestamp.After(t) || conditionOf(pod, corev1.PodScheduled).LastTransitionTime.After(t))
}

// bare pods have no controller to replace them, and nobody has said that this is fine.
func bare(pod *corev1.Pod) bool {
	return metav1.GetControllerOfNoCopy(pod) == nil && !optsIn(pod, autoscalerSafeToEvict)
}

func critical(pod *corev1.Pod) bool {
	const systemCritical = 2_000_000_000 // above every priority that a user can define
	return pod.Spec.Priority != nil && *pod.Spec.Priority >= systemCritical
}

// Own reports whether the pod is a replica of Sundown, which is installed in the namespace.
func Own(pod *corev1.Pod, namespace string) bool {
	return pod.Namespace == namespace && pod.Spec.ServiceAccountName == v1alpha1.ServiceAccount
}

// ToleratesCordon reports whether the scheduler may put the pod on a node that is cordoned.
func ToleratesCordon(pod *corev1.Pod) bool {
	return toleratesNoSchedule(pod, corev1.TaintNodeUnschedulable)
}

func toleratesNoSchedule(pod *corev1.Pod, key string) bool {
	return helpers.TolerationsTolerateTaint(logr.Discard(), pod.Spec.Tolerations, &corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule}, true)
}

func graceOf(pod *corev1.Pod) time.Duration {
	return time.Duration(ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)) * time.Second
}

func conditionOf(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

func controlledBy(object metav1.Object, kind string) *metav1.OwnerReference {
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil && owner.Kind == kind {
		return owner
	}
	return nil
}

func nameOf(object metav1.Object) string { return object.GetNamespace() + "/" + object.GetName() }
