package webhook

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/roll"
)

// warnIfShort warns when a delete joins others that could together leave the pool shorter than maxConcurrent suggests, or empty.
func (h *Handler) warnIfShort(ctx context.Context, node *corev1.Node, policy *v1alpha1.TerminationPolicy) []string {
	settings, size := policy.Spec.Settings, int(policy.Status.Nodes)
	if settings.AfterDelete == v1alpha1.AfterDeleteShrink || roll.RequestOf(node, nil).Waits(settings) {
		return nil
	}
	others := max(min(settings.Slots(size), size-1), 1)
	var leaving corev1.NodeList
	selector := client.MatchingLabels{v1alpha1.LabelPolicy: policy.Name, v1alpha1.LabelReason: string(v1alpha1.ReasonRequested)}
	if err := h.cached.List(ctx, &leaving, selector, client.Limit(others+1)); err != nil {
		return []string{"cannot tell whether the pool will be short of nodes: " + err.Error()}
	}
	for i := range leaving.Items {
		if leaving.Items[i].Name != node.Name {
			others--
		}
	}
	if others > 0 {
		return nil
	}
	return []string{fmt.Sprintf("policy %s may run short of nodes: others are leaving too, and none waits for its replacement; "+
		"set waitForReplacement: true, or use kubectl sundown delete --wait-for-replacement", policy.Name)}
}
