package drain

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// surgeable returns the Deployment to roll instead of evicting the pod. Where a one-replica Deployment
// cannot be rolled it says why, since its owner expects no gap.
func (s *Snapshot) surgeable(pod *corev1.Pod, removal string) (d *appsv1.Deployment, whyNot string) {
	d = s.Deployments[pod.UID]
	switch {
	case d == nil || ptr.Deref(d.Spec.Replicas, 1) != 1 || d.DeletionTimestamp != nil || !Ready(pod):
		return nil, ""
	case !startsNewPodFirst(d):
		whyNot = "its strategy stops the old pod first"
	case d.Spec.Paused:
		whyNot = "it is paused"
	case s.singleAttach(pod):
		whyNot = "a volume can be attached to only one node"
	case stalled(d):
		whyNot = "its rollout has stalled"
	case removal != "" && pod.Annotations[v1alpha1.AnnotationSurge] == removal:
		whyNot = "its rollout came back to this node"
	default:
		return d, ""
	}
	return nil, fmt.Sprintf("deployment %s cannot surge, as %s", nameOf(d), whyNot)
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

func stalled(d *appsv1.Deployment) bool {
	return d.Status.ObservedGeneration >= d.Generation && slices.ContainsFunc(d.Status.Conditions, func(c appsv1.DeploymentCondition) bool {
		return c.Type == appsv1.DeploymentProgressing && c.Status == corev1.ConditionFalse
	})
}

// surge rolls the pod's Deployment, and reports whether the pod is taken care of.
func (r *round) surge(pod *Pod) bool {
	d, target := pod.deployment, Target{ActionRoll, pod.object.UID}
	last := r.attempts[target]
	// Any removal's rollout replaces the pod. Starting another would only make two nodes take turns.
	value := d.Spec.Template.Annotations[v1alpha1.AnnotationSurge]
	rolling := value != "" && value != pod.object.Annotations[v1alpha1.AnnotationSurge]

	switch {
	case !rolling && last.Outcome == Accepted && d.Generation > last.Generation:
		r.warn(fmt.Sprintf("pod %s: something took the annotation %s off deployment %s, so it is evicted instead", pod, v1alpha1.AnnotationSurge, nameOf(d)))
		return false
	case !rolling && last.Outcome == Refused:
		r.block(pod.block(v1alpha1.CauseSurge, fmt.Sprintf("deployment %s could not be rolled; allow that, turn drain.surge off or set a deadline: %s", nameOf(d), last.Message)))
	default:
		r.block(pod.block(v1alpha1.CauseSurge, fmt.Sprintf("deployment %s is starting its replacement; if that stalls for its progressDeadlineSeconds, the pod is evicted", nameOf(d))))
	}
	// The write carries the version that was judged, so a conflict is worth repeating as soon as there is a newer one.
	if !rolling && last.pending() && ((last.Outcome == Unknown && last.Stamp != d.ResourceVersion) || r.reached(last.RetryAt)) {
		move := pod.move(ActionRoll, d.ResourceVersion)
		move.Roll = Roll{Deployment: d.Name, ResourceVersion: d.ResourceVersion, Value: r.plan.progress.Removal}
		r.send(pod, move)
	}
	return true
}

// Roll says which Deployment to annotate, and with what.
type Roll struct {
	Deployment      string
	ResourceVersion string
	Value           string
}

// considerSurge has a pod that would be evicted surge instead, if it can.
func (p *Plan) considerSurge(pod *Pod) {
	if deployment, whyNot := p.snapshot.surgeable(pod.object, p.progress.Removal); deployment != nil {
		pod.Treatment, pod.Reason, pod.deployment = Surge, "deployment "+nameOf(deployment)+" has one replica", deployment
	} else if whyNot != "" {
		p.warn(pod, "it is evicted before another is Ready: "+whyNot)
	}
}
