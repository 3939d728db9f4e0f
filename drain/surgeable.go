package drain

import (
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/surge"
)

// surgeable returns the Deployment to roll instead of evicting the pod. Where a one-replica Deployment
// cannot be rolled it says why, since its owner expects no gap.
func (p *Plan) surgeable(pod *corev1.Pod) (d *appsv1.Deployment, whyNot string) {
	d = p.snapshot.Deployments[pod.UID]
	if d == nil || ptr.Deref(d.Spec.Replicas, 1) != 1 || d.DeletionTimestamp != nil || !Ready(pod) {
		return nil, ""
	}
	switch failure, failing := surge.FailureOf(d); {
	case optOut(d, pod) != "":
		whyNot = optOut(d, pod)
	case !startsNewPodFirst(d):
		whyNot = "its strategy stops the old pod first"
	case d.Spec.Paused:
		whyNot = "it is paused"
	case p.snapshot.singleAttach(pod):
		whyNot = "a volume can be attached to only one node"
	case failing:
		whyNot = failure.Reason
	case p.isThisRemoval(pod.Annotations[v1alpha1.AnnotationSurge]):
		whyNot = "its rollout came back to this node"
	default:
		return d, ""
	}
	return nil, fmt.Sprintf("deployment %s cannot surge, as %s", nameOf(d), whyNot)
}

// optOut says how the Deployment's owner has ruled out a surge, if they have. An unreadable value
// counts: whoever set one wanted something other than the default.
func optOut(d *appsv1.Deployment, pod *corev1.Pod) string {
	const key = v1alpha1.AnnotationSurge
	for _, place := range []struct {
		name   string
		values map[string]string
		// shared is set where Sundown writes values of its own.
		shared bool
	}{
		{"annotation", d.Annotations, false}, {"label", d.Labels, false},
		{"pod template's annotation", d.Spec.Template.Annotations, true}, {"pod template's label", d.Spec.Template.Labels, false},
		{"pod's annotation", pod.Annotations, true}, {"pod's label", pod.Labels, false},
	} {
		switch s := v1alpha1.ReadSwitch(place.values, key); {
		case s == v1alpha1.Off:
			return fmt.Sprintf("its %s %s=%s opts it out", place.name, key, v1alpha1.Normalize(place.values[key]))
		case s == v1alpha1.Unreadable && !place.shared:
			return fmt.Sprintf("its %s %s has the unreadable value %.40q, which counts as false", place.name, key, place.values[key])
		}
	}
	return ""
}

// misspeltOptOut reports whether the pod template's annotation is neither a switch nor a removal's name.
func misspeltOptOut(d *appsv1.Deployment) bool {
	return v1alpha1.ReadSwitch(d.Spec.Template.Annotations, v1alpha1.AnnotationSurge) == v1alpha1.Unreadable && !strings.Contains(surge.Value(d), "@")
}

func startsNewPodFirst(d *appsv1.Deployment) bool {
	rolling := d.Spec.Strategy.RollingUpdate
	if d.Spec.Strategy.Type != appsv1.RollingUpdateDeploymentStrategyType || rolling == nil {
		return false
	}
	// Rounded as the Deployment controller does.
	surge, surgeErr := intstr.GetScaledValueFromIntOrPercent(rolling.MaxSurge, 1, true)
	unavailable, unavailableErr := intstr.GetScaledValueFromIntOrPercent(rolling.MaxUnavailable, 1, false)
	return surgeErr == nil && unavailableErr == nil && surge > 0 && unavailable == 0
}
