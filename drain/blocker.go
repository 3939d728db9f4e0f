package drain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/text"
)

// maxMessage keeps one verbose webhook or provider from crowding out the other blockers.
const maxMessage = 700

// Blocker is one reason why a node waits.
type Blocker struct {
	Cause v1alpha1.Cause `json:"cause"`
	// Object is what blocks the node, such as "pod shop/db-0"; empty if it is the node itself.
	Object string `json:"object,omitempty"`
	// Message names the object, the cause and the fix, in one line of printable text. It holds
	// nothing that changes by itself, such as the time left, because every change is a write to the Node.
	Message string `json:"message"`
}

// Block returns a Blocker with the given message.
func Block(cause v1alpha1.Cause, message string) Blocker {
	return Blocker{Cause: cause, Message: text.Clip(text.Line(message), maxMessage)}
}

// SortBlockers puts the most pressing cause first, and drops repeats.
func SortBlockers(blockers []Blocker) []Blocker {
	order := v1alpha1.Causes()
	slices.SortFunc(blockers, func(a, b Blocker) int {
		return cmp.Or(slices.Index(order, a.Cause)-slices.Index(order, b.Cause), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(blockers)
}

func blockOn(cause v1alpha1.Cause, object, why string) Blocker {
	b := Block(cause, fmt.Sprintf("%s: %s", object, why))
	b.Object = object
	return b
}

func (p *Pod) block(cause v1alpha1.Cause, why string) Blocker {
	return blockOn(cause, "pod "+p.String(), why)
}

// Behind returns the objects that a workload's owner can change to end the wait: the PodDisruptionBudgets that refuse
// the blocker's pod, or else that pod, or the pods that use its volume.
func (s *Snapshot) Behind(b Blocker) (objects []corev1.ObjectReference) {
	volume, isVolume := strings.CutPrefix(b.Object, volumeObject)
	for i := range s.Pods {
		pod := &s.Pods[i]
		switch named := b.Object == "pod "+nameOf(pod); {
		case named && b.Cause == v1alpha1.CauseDisruptionBudget:
			for _, budget := range newBudgetFinder(s.Budgets).of(pod) {
				objects = append(objects, corev1.ObjectReference{
					APIVersion: "policy/v1", Kind: "PodDisruptionBudget", Namespace: budget.Namespace, Name: budget.Name, UID: budget.UID,
				})
			}
		case named, isVolume && slices.Contains(s.volumesOf(pod), volume):
			objects = append(objects, corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID})
		}
	}
	return objects
}

// HoldBlockers returns a blocker for each of the node's holds at one point.
func HoldBlockers(node *corev1.Node, point v1alpha1.HoldPoint) []Blocker {
	var blockers []Blocker
	for _, key := range v1alpha1.Holds(node, point) {
		verb := "label"
		if _, annotated := node.Annotations[key]; annotated {
			verb = "annotate"
		}
		blockers = append(blockers, blockOn(v1alpha1.CauseHold, "hold "+key,
			fmt.Sprintf("its owner has not released it; to release it yourself: kubectl %s node %s %s-", verb, node.Name, key)))
	}
	return blockers
}

// BlockOnRecord says that the node waits because a record on it cannot be read.
func BlockOnRecord(problem error) Blocker {
	return Block(v1alpha1.CauseState, fmt.Sprintf("%v; run the release that wrote it, or remove it", problem))
}

// Clock writes a time as messages show it.
func Clock(t time.Time) string { return t.UTC().Format(time.RFC3339) }
