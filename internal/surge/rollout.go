package surge

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/internal/text"
)

const (
	// refusalGrace allows for a temporary refusal, such as from a quota that still counts a pod that has just stopped.
	refusalGrace = 5 * time.Second
	// maxQuote leaves room in a blocker for the names and the fix.
	maxQuote = 350
)

// The reasons that the Deployment controller gives in its conditions.
const (
	reasonReplicaSetRefused = "ReplicaSetCreateError"
	reasonPodRefused        = "FailedCreate"
	reasonComplete          = "NewReplicaSetAvailable"
)

// Observed reports whether the Deployment's status describes its current spec.
func Observed(d *appsv1.Deployment) bool { return d.Status.ObservedGeneration >= d.Generation }

// RollingOut reports whether the Deployment may still have pods of an earlier template to replace.
func RollingOut(d *appsv1.Deployment) bool {
	return !Observed(d) || d.Status.Replicas > d.Status.UpdatedReplicas
}

// FailureOf returns what keeps the Deployment's current rollout from bringing a new pod.
func FailureOf(d *appsv1.Deployment) (failure Failure, found bool) {
	progress, pods := conditionOf(d, appsv1.DeploymentProgressing), conditionOf(d, appsv1.DeploymentReplicaFailure)
	switch stopped := progress.Status == corev1.ConditionFalse; {
	// The controller does not advance observedGeneration while it cannot create the ReplicaSet.
	case stopped && progress.Reason == reasonReplicaSetRefused:
		return Failure{"its new ReplicaSet was refused (" + Quote(progress.Message) + ")", progress.LastTransitionTime.Add(refusalGrace)}, true
	case !Observed(d):
	// If a new pod exists, the refusal is of some further replica.
	case PodRefusal(d) != "" && d.Status.UpdatedReplicas == 0:
		return Failure{"its new pod was refused (" + PodRefusal(d) + ")", pods.LastTransitionTime.Add(refusalGrace)}, true
	case stopped:
		return Failure{"its rollout has stalled", progress.LastTransitionTime.Time}, true
	}
	return Failure{}, false
}

// PodRefusal quotes the API server, if it refuses to create one of the Deployment's pods.
func PodRefusal(d *appsv1.Deployment) string {
	if c := conditionOf(d, appsv1.DeploymentReplicaFailure); c.Status == corev1.ConditionTrue && c.Reason == reasonPodRefused {
		return Quote(c.Message)
	}
	return ""
}

// Quote makes an answer of the API server fit into a message.
func Quote(answer string) string { return text.Clip(text.Line(answer), maxQuote) }

// Complete reports whether the current template has replaced every other. That stays true if its pod fails later.
func Complete(d *appsv1.Deployment) bool {
	// The counts alone also agree for the moment between an old pod's deletion and its ReplicaSet's next pod.
	return !RollingOut(d) && (d.Status.AvailableReplicas > 0 || conditionOf(d, appsv1.DeploymentProgressing).Reason == reasonComplete)
}

func conditionOf(d *appsv1.Deployment, kind appsv1.DeploymentConditionType) appsv1.DeploymentCondition {
	for _, condition := range d.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return appsv1.DeploymentCondition{}
}
