package policystatus

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/health"
	"github.com/sundown-dev/sundown/internal/trigger"
)

// addTriggersAndBrake fills in those parts of the status, and returns when they next change with no event.
func (r *reconciler) addTriggersAndBrake(ctx context.Context, status *v1alpha1.TerminationPolicyStatus, policy *v1alpha1.TerminationPolicy, nodes []corev1.Node) (reconcile.Result, error) {
	if !policy.Spec.RemovesAutomatically() {
		return reconcile.Result{}, nil
	}
	var (
		all      corev1.NodeList
		policies v1alpha1.TerminationPolicyList
		next     time.Time
	)
	if err := cmp.Or(r.client.List(ctx, &all), r.client.List(ctx, &policies)); err != nil {
		return reconcile.Result{}, fmt.Errorf("count the unhealthy nodes of policy %s: %w", policy.Name, err)
	}
	now := time.Now()
	status.Triggers, next = countTriggers(now, policy, nodes)
	if status.Brake = health.Count(now, policy, policies.Items, all.Items).Brake(now, policy, policy.Status.Brake); status.Brake != nil && status.Brake.Until != nil {
		next = drain.Earliest(next, status.Brake.Until.Time)
	}
	if next.IsZero() {
		return reconcile.Result{}, nil
	}
	return reconcile.Result{RequeueAfter: max(next.Sub(now), debounce)}, nil
}

// countTriggers also returns when the next node is old enough to match; zero if none will be.
func countTriggers(now time.Time, policy *v1alpha1.TerminationPolicy, nodes []corev1.Node) (counts []v1alpha1.TriggerStatus, next time.Time) {
	for i := range policy.Spec.Triggers {
		t := &policy.Spec.Triggers[i]
		count := v1alpha1.TriggerStatus{Name: t.Name}
		for j := range nodes {
			switch from, matches := trigger.MatchesFrom(t, &nodes[j]); {
			case matches && now.Before(from):
				next = drain.Earliest(next, from)
			case matches:
				count.Matching++
			}
			if string(v1alpha1.ReasonOf(&nodes[j])) == t.Name {
				count.Leaving++
			}
		}
		counts = append(counts, count)
	}
	return counts, next
}

// movesTriggers reports whether the change of a node bears on the brake or on a trigger's count, beyond what its labels show.
func movesTriggers(policy *v1alpha1.TerminationPolicy, before, after *corev1.Node) bool {
	if !policy.Spec.RemovesAutomatically() || before == nil || after == nil {
		return false
	}
	class := func(node *corev1.Node) health.Class {
		state, _ := v1alpha1.ReadState(node) // an unreadable record excuses nothing
		return health.Of(time.Now(), node, state, policy)
	}
	return class(before) != class(after) || slices.ContainsFunc(policy.Spec.Triggers, func(t v1alpha1.Trigger) bool {
		_, was := trigger.MatchesFrom(&t, before)
		_, is := trigger.MatchesFrom(&t, after)
		return was != is
	})
}
