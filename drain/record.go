package drain

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// removalOf returns the node's recorded removal, which is empty if it has none.
func removalOf(node *corev1.Node) v1alpha1.Removal {
	state, _ := v1alpha1.ReadState(node) // an unreadable record blocks the node anyway
	return ptr.Deref(state.Removal, v1alpha1.Removal{})
}

// splitList reads a list as a Removal holds it, with commas between the items.
func splitList(list string) sets.Set[string] { return sets.New(strings.Split(list, ",")...).Delete("") }

func joinList(items sets.Set[string]) string { return strings.Join(sets.List(items), ",") }
