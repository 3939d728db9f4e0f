package room

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/reasons"
)

// othersMovePods answers Question.Alone.
func (s *survey) othersMovePods(than string) bool {
	return slices.ContainsFunc(s.cluster.Nodes, func(node corev1.Node) bool {
		state, _ := v1alpha1.ReadState(&node) // an unreadable record starts nothing
		cause := v1alpha1.BlockedBy(&node)
		started := state.Phase == v1alpha1.PhaseDraining || (state.Phase == v1alpha1.PhaseTerminable && (cause == "" || cause == v1alpha1.CauseConcurrency))
		return node.Name != than && started && reasons.Of(state.Removal).OneAtATime &&
			slices.ContainsFunc(s.cluster.Pods, func(p corev1.Pod) bool { return p.Spec.NodeName == node.Name && drain.Moves(&p) })
	})
}
