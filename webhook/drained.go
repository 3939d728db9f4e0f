package webhook

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
)

// drainedAlready reports whether somebody else has done all that Sundown would. Installers drain a
// node, delete it, and take a denial for a failure. In any doubt the delete is converted, as usual.
func (h *Handler) drainedAlready(ctx context.Context, node *corev1.Node, policy *v1alpha1.TerminationPolicy) bool {
	if !onlyPodsCanKeep(node, policy) || h.turns.Acquire(ctx, 1) != nil {
		return false
	}
	defer h.turns.Release(1)
	snapshot, err := drain.Take(ctx, h.cached, node, drain.Settings{DrainSpec: policy.Spec.Drain, Namespace: h.namespace})
	if err != nil {
		return false
	}
	if snapshot.Pods, err = drain.PodsOn(ctx, h.live, node.Name); err != nil {
		return false
	}
	plan := drain.NewPlan(time.Now(), snapshot, drain.Progress{})
	return plan.Left() == 0 && len(plan.Attachments) == 0 && plan.Daemons(time.Time{}).Left() == 0
}

// onlyPodsCanKeep reports whether someone else has cordoned the node, and nothing on it or in its policy asks for a wait.
func onlyPodsCanKeep(node *corev1.Node, policy *v1alpha1.TerminationPolicy) bool {
	state, unreadable := v1alpha1.ReadState(node)
	cordonedByOthers := node.Spec.Unschedulable && unreadable == nil && (state.Removal == nil || !state.Removal.Changed.Cordon)
	return cordonedByOthers && policy.Name != "" && !policy.Spec.Provider.Terminates() && !v1alpha1.Committed(node) && !v1alpha1.Held(node) &&
		policy.Spec.Drain.LoadBalancerDelay.Or(0) == 0 &&
		len(v1alpha1.Holds(node, v1alpha1.PreDrain)) == 0 && len(v1alpha1.Holds(node, v1alpha1.PreTerminate)) == 0
}
