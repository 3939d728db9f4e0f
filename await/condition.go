package await

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// Condition says whether a wait is over. An error ends it too.
type Condition[T client.Object] func(State[T]) (done bool, err error)

// None is satisfied at once, which skips the wait.
func None[T client.Object]() Condition[T] {
	return func(State[T]) (bool, error) { return true, nil }
}

// Deleted is satisfied when none of the objects exists, whatever has taken their names since.
func Deleted[T client.Object](uids ...types.UID) Condition[T] {
	return func(s State[T]) (bool, error) {
		return !slices.ContainsFunc(uids, func(uid types.UID) bool {
			_, exists := s.Objects[uid]
			return exists
		}), nil
	}
}

// InPhase is satisfied when the node is in the phase. It fails if the node is gone first.
func InPhase(uid types.UID, phase v1alpha1.Phase) Condition[*corev1.Node] {
	return func(s State[*corev1.Node]) (bool, error) {
		if node, exists := s.Objects[uid]; exists {
			return v1alpha1.PhaseOf(node) == phase, nil
		}
		if last, seen := s.Gone[uid]; seen && v1alpha1.PhaseOf(last) == phase {
			return true, nil
		}
		return false, fmt.Errorf("the node with UID %s is gone, and was not seen %s", uid, phase.Describe())
	}
}
