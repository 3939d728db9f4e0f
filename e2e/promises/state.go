package promises

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validation"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/statemachine"
)

// checkContinuity finds a replica that skipped a step or started over, as one would that relied on its memory.
func (s *nodeChecker) checkContinuity(w write) {
	taken := func(t statemachine.Transition) bool { return t.From == w.from.Phase && t.To == w.to.Phase }
	if w.from.Phase != w.to.Phase && !slices.ContainsFunc(statemachine.Transitions(), taken) {
		s.violationBy(w, Continuity, "went from %s to %s, which is no transition", w.from.Phase.Describe(), w.to.Phase.Describe())
	}
	switch from, to := w.from.Removal, w.to.Removal; {
	case from == nil || to == nil:
	case !from.At.Equal(to.At):
		s.violationBy(w, Continuity, "moved the time of the request from %s to %s", from.At, to.At)
	case !from.DrainStarted.IsZero() && !from.DrainStarted.Equal(to.DrainStarted):
		s.violationBy(w, Continuity, "moved the start of the drain from %s to %s", from.DrainStarted, to.DrainStarted)
	case from.TakenOverBy == nil && from.Reason == to.Reason && from.Deadline.Value == to.Deadline.Value && !from.Deadline.Seen.Equal(to.Deadline.Seen):
		s.violationBy(w, Continuity, "moved the first sight of the deadline from %s to %s", from.Deadline.Seen, to.Deadline.Seen)
	}
}

func (s *nodeChecker) checkReasons(w write) {
	cause, detail := v1alpha1.BlockedBy(w.after), w.after.Annotations[v1alpha1.AnnotationDetail]
	switch {
	case cause == v1alpha1.BlockedBy(w.before) && detail == w.before.Annotations[v1alpha1.AnnotationDetail]:
	case (cause == "") != (detail == "") && (cause == "" || !annotationsAreFull(w.after)):
		s.violationBy(w, Reasons, "left blocked-by %q with the detail %q", cause, detail)
	case cause != "" && !slices.Contains(v1alpha1.Causes(), cause):
		s.violationBy(w, Reasons, "gave the unknown cause %q", cause)
	}
}

// annotationsAreFull reports whether a detail and the records might not fit, so that a label has to do.
func annotationsAreFull(node *corev1.Node) bool {
	const roomForOurs = 16 << 10
	size := roomForOurs
	for key, value := range node.Annotations {
		size += len(key) + len(value)
	}
	return size > validation.TotalAnnotationSizeLimitB
}
