package decide

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// settings are the policy's or, for a node that has outlived it, those that were recorded.
func (s *step) settings() v1alpha1.Settings {
	switch {
	case s.view.Policy != nil:
		return s.view.Policy.Spec.Settings
	case s.state.Settings != nil:
		return *s.state.Settings
	}
	return v1alpha1.Settings{}
}

func (s *step) join() {
	if policy := s.view.Policy; policy != nil {
		metav1.SetMetaDataLabel(&s.out.Node.ObjectMeta, v1alpha1.LabelPolicy, policy.Name)
	} else if v1alpha1.ReadSwitch(s.view.Node.Annotations, v1alpha1.AnnotationUnmanaged) == v1alpha1.Unreadable {
		s.unreadable(v1alpha1.AnnotationUnmanaged, "counts as true")
	}
}

// showMembership keeps the policy label, the finalizer and the recorded settings in step with the policy.
func (s *step) showMembership() {
	node, policy, phase := s.out.Node, s.view.Policy, s.state.Phase
	if policy == nil && !phase.Leaving() {
		delete(node.Labels, v1alpha1.LabelPolicy)
	}

	// Once a node is deleted the finalizer is all that keeps it, whatever becomes of the policy.
	// The write's resourceVersion makes sure that no delete slips in between.
	if node.DeletionTimestamp == nil && phase != v1alpha1.PhaseTerminated {
		switch want, has := policy != nil && policy.Spec.OnDelete == v1alpha1.OnDeleteHold, v1alpha1.Held(node); {
		case want && !has:
			node.Finalizers = append(node.Finalizers, v1alpha1.Finalizer)
		case has && !want:
			node.Finalizers = slices.DeleteFunc(node.Finalizers, func(f string) bool { return f == v1alpha1.Finalizer })
		}
	}

	// A held node can be deleted at the very moment that its policy is.
	if !phase.Leaving() && !v1alpha1.Held(node) {
		s.state.Settings = nil
	} else if policy != nil {
		s.state.Settings = &policy.Spec.Settings
	}
}
