package decide

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// discardForeignRecords is a step of its own, so that nothing is ever decided from what came with them.
func (s *step) discardForeignRecords() error {
	if s.state = v1alpha1.DiscardForeignRecords(s.out.Node); s.state.Discarded {
		s.block(v1alpha1.CauseState, discardedMessage(s.view.Node.Name))
	}
	return s.show()
}

// blockOnDiscarded keeps the report up, and the node from scale-down, until a person has looked at it.
func (s *step) blockOnDiscarded() {
	// A node whose policy has gone is released of everything, which an uninstall waits for.
	if s.view.Policy == nil && metav1.HasLabel(s.view.Node.ObjectMeta, v1alpha1.LabelPolicy) {
		s.state.Discarded = false
		return
	}
	s.block(v1alpha1.CauseState, discardedMessage(s.view.Node.Name))
}

func discardedMessage(node string) string {
	return fmt.Sprintf("this Node carried the record of a removal that was written for another Node, as after a restore from a backup, "+
		"so Sundown discarded it and removes nothing; check the node's cordon and its labels for load balancers, "+
		"then dismiss this: kubectl annotate node %s %s-", node, v1alpha1.AnnotationState)
}
