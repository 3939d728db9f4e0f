package drain

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// explainRebuffed points out replacements that cannot start while this node is sealed. That blocks
// the drain only if it is waiting for one of them.
func (r *round) explainRebuffed() {
	for i := range r.plan.snapshot.Unscheduled {
		pending := &r.plan.snapshot.Unscheduled[i]
		if !Rebuffed(pending) {
			continue
		}
		const why = "it is Pending because it tolerates every taint and the scheduler keeps choosing the sealed node; narrow its tolerations, or set a deadline"
		for j := range r.plan.Pods {
			pod := &r.plan.Pods[j]
			if !pod.Holds() || pod.Namespace != pending.Namespace {
				continue
			}
			blocker := blockOn(v1alpha1.CauseDisruptionBudget, "pod "+nameOf(pending), why)
			r.warn(blocker.Message)
			if pod.Treatment == Surge {
				blocker.Cause = v1alpha1.CauseSurge
			}
			if slices.ContainsFunc(r.Blockers, func(b Blocker) bool { return b.Cause == blocker.Cause && b.Object == "pod "+pod.String() }) {
				r.block(blocker)
			}
		}
	}
}

// Rebuffed reports whether the pod is Pending because its bind failed, and ignores the seal's taint.
// Then the scheduler will choose a sealed node, which is the emptiest, again and again.
func Rebuffed(pod *corev1.Pod) bool {
	scheduled := conditionOf(pod, corev1.PodScheduled)
	return pod.Spec.NodeName == "" && scheduled.Reason == corev1.PodReasonSchedulerError && toleratesNoSchedule(pod, v1alpha1.TaintSealed)
}
