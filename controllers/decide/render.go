package decide

import (
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
)

// maxDetailLines keeps the detail readable, and the Node small.
const maxDetailLines = 10

// render makes the draft's labels, taints and annotations say what its records and the outcome do.
func render(in input, o outcome) error {
	node, state, phase := in.next, in.state, in.state.Phase
	if phase == v1alpha1.PhaseInService {
		state.Since = time.Time{}
	}
	if phase != v1alpha1.PhaseUnderutilized {
		state.EmptySince, state.Cordoned = time.Time{}, false
	}
	if in.underutilized() == nil {
		state.RestUntil = time.Time{}
	}
	if in.Policy == nil || (in.underutilized() == nil && len(in.Policy.Spec.Triggers) == 0) {
		state.NotBack = nil
	}
	renderMembership(node, &state, in.Policy)
	v1alpha1.SetWaiting(node, phase == v1alpha1.PhaseTerminable || (phase == v1alpha1.PhaseUnderutilized && in.chosen))
	if !phase.Disruptive() && phase != v1alpha1.PhaseTerminated {
		v1alpha1.SetSealed(node, false)
	}
	if in.requestedAgain {
		phase = v1alpha1.PhaseTerminable
	} else {
		delete(node.Labels, v1alpha1.LabelMachine)
	}
	setLabel(node, v1alpha1.LabelPhase, phase)
	if setLabel(node, v1alpha1.LabelReason, in.reason().Name); !phase.Leaving() {
		delete(node.Labels, v1alpha1.LabelReason)
	}
	err := errors.Join(v1alpha1.WriteCommit(node, in.commit), v1alpha1.WriteState(node, state))
	if !o.keepsBlockers() {
		renderBlockers(node, o.blockers, o.notices)
	}
	dropDetailIfFull(node)
	return err
}

func (o outcome) keepsBlockers() bool { return o.status == unanswered && len(o.blockers) == 0 }

// renderMembership keeps the policy label, the finalizer and the recorded settings in step with the policy.
func renderMembership(node *corev1.Node, state *v1alpha1.State, policy *v1alpha1.TerminationPolicy) {
	if policy == nil && !state.Phase.Leaving() {
		delete(node.Labels, v1alpha1.LabelPolicy)
	}
	// Once a node is deleted the finalizer is all that keeps it, whatever becomes of the policy.
	// The write's resourceVersion makes sure that no delete slips in between.
	if node.DeletionTimestamp == nil && state.Phase != v1alpha1.PhaseTerminated {
		v1alpha1.SetHeld(node, policy != nil && policy.Spec.OnDelete == v1alpha1.OnDeleteHold)
	}
	// A held node can be deleted at the very moment that its policy is.
	if !state.Phase.Leaving() && !v1alpha1.Held(node) {
		state.Settings = nil
	} else if policy != nil {
		state.Settings = &policy.Spec.Settings
	}
}

// OnlyBlocked returns the node with nothing changed but that it shows the blocker. It is for a
// Decision that cannot be stored.
func OnlyBlocked(node *corev1.Node, blocker drain.Blocker) *corev1.Node {
	node = node.DeepCopy()
	renderBlockers(node, []drain.Blocker{blocker}, nil)
	dropDetailIfFull(node)
	return node
}

// dropDetailIfFull makes room for the records. The Events say the same as the detail.
func dropDetailIfFull(node *corev1.Node) {
	if apivalidation.ValidateAnnotationsSize(node.Annotations) != nil {
		delete(node.Annotations, v1alpha1.AnnotationDetail)
	}
}

func renderBlockers(node *corev1.Node, sorted []drain.Blocker, notices []Notice) {
	if len(sorted) == 0 {
		delete(node.Labels, v1alpha1.LabelBlockedBy)
		delete(node.Annotations, v1alpha1.AnnotationDetail)
		return
	}
	var lines []string
	for _, blocker := range sorted[:min(len(sorted), maxDetailLines)] {
		lines = append(lines, blocker.Message)
	}
	if more := len(sorted) - maxDetailLines; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	// Whoever waits here may be counting on a value that could not be read.
	for _, notice := range notices {
		if notice.Reason == ReasonUnreadable {
			lines = append(lines, notice.Message)
		}
	}
	setLabel(node, v1alpha1.LabelBlockedBy, sorted[0].Cause)
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, v1alpha1.AnnotationDetail, strings.Join(lines, "\n"))
}

// setLabel removes the label if the value is empty.
func setLabel[Value ~string](node *corev1.Node, key string, value Value) {
	if metav1.SetMetaDataLabel(&node.ObjectMeta, key, string(value)); value == "" {
		delete(node.Labels, key)
	}
}
