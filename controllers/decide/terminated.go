package decide

import (
	"slices"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/text"
)

// examineTerminated lets the Node go. It is a step of its own, after the one that wrote the phase:
// a write that removes the last finalizer is never shown to watchers.
func (s *step) examineTerminated() {
	if !s.released() {
		return
	}
	node := s.out.Node
	node.Finalizers = slices.DeleteFunc(node.Finalizers, func(f string) bool { return f == v1alpha1.Finalizer })
	switch {
	case node.DeletionTimestamp == nil:
		s.pass([]check{s.deleteCheck(Delete)})
	case len(node.Finalizers) > 0:
		s.block(v1alpha1.CauseFinalizer, "the Node is deleted, but finalizer "+text.List(node.Finalizers, 3)+" keeps it; check the controller that owns that finalizer")
	}
}
