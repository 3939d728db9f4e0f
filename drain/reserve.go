package drain

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// This file is a plan's part in drain.reserveRoom.

// Displaced is a pod whose move will make its controller create another.
type Displaced struct {
	*corev1.Pod
	// Moving is set while its move is on its way, or has been accepted.
	Moving bool
}

// Displaced lists the pods that are still to be moved, and whose replacements will need room.
func (p Plan) Displaced(attempts Attempts) (pods []Displaced) {
	for i := range p.Pods {
		if pod := &p.Pods[i]; p.toMove(pod) && metav1.GetControllerOfNoCopy(pod.object) != nil {
			pods = append(pods, Displaced{pod.object, pod.moving(attempts)})
		}
	}
	return pods
}

func (p Plan) toMove(pod *Pod) bool {
	return pod.Treatment == Evict || (pod.Treatment == Surge && !p.rolloutBegun(pod.deployment, pod.object))
}

func (p *Pod) moving(attempts Attempts) bool {
	return !attempts[Target{ActionEvict, p.object.UID}].pending() || (p.Treatment == Surge && !attempts[Target{ActionRoll, p.object.UID}].pending())
}

// RoomAwaitedUntil is when the deadline ends a wait for room; zero if there is none. That leaves
// the pods their grace, and their budgets half of the time.
func (p Plan) RoomAwaitedUntil() time.Time {
	if p.progress.Deadline.IsZero() {
		return time.Time{}
	}
	until := p.progress.halfway()
	for i := range p.Pods {
		if pod := &p.Pods[i]; pod.Holds() {
			until = Earliest(until, p.progress.Deadline.Add(-graceOf(pod.object)))
		}
	}
	return until
}

// Reserved returns the plan with these placeholders, by the UID of the pod whose move is to free each.
func (p Plan) Reserved(placeholders map[types.UID]types.NamespacedName) Plan {
	p.placeholders = placeholders
	return p
}

// Paused returns the plan with no move started. Those that are on their way go on, and so does a rollout.
func (p Plan) Paused(attempts Attempts) Plan {
	p.deferred = sets.New[types.UID]()
	for i := range p.Pods {
		if pod := &p.Pods[i]; p.toMove(pod) && !pod.moving(attempts) {
			p.deferred.Insert(pod.object.UID)
		}
	}
	return p
}

// isPlaceholder reports whether the pod only keeps room for another.
func isPlaceholder(pod *corev1.Pod) bool {
	return metav1.HasLabel(pod.ObjectMeta, v1alpha1.LabelPlaceholder)
}

// KeepsNode returns the annotations that keep scale-down, cluster-autoscaler and Karpenter from removing a pod's node.
func KeepsNode() map[string]string {
	return map[string]string{autoscalerSafeToEvict: "false", karpenterDoNotDisrupt: "true"}
}
