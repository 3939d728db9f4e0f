package termination

import (
	"context"
	"errors"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/caches"
	"github.com/sundown-dev/sundown/drain"
)

// workloadWatches follows pods, and the objects that decide how they may be moved.
func (r *reconciler) workloadWatches(c cache.Cache) []source.Source {
	replacements := &replacementWatch{wake: r.wakeDrainingInAny}
	return []source.Source{
		watch(c, &corev1.Pod{}, func(ctx context.Context, c change[*corev1.Pod], q queue) error {
			replacements.podChanged(ctx, c, q)
			return r.podChanged(ctx, c, q)
		}),
		watch(c, &policyv1.PodDisruptionBudget{}, r.budgetChanged),
		watch(c, &appsv1.Deployment{}, r.deploymentChanged),
	}
}

func (r *reconciler) podChanged(ctx context.Context, c change[*corev1.Pod], q queue) error {
	r.room.Changed()
	pod := c.object
	switch {
	case c.kind == listed:
		return nil
	case drain.Own(pod, r.Namespace):
		return errors.Join(r.wakeBlocked(ctx, q, v1alpha1.SundownPodChanged), r.wakeIfConcerned(ctx, q, pod.Spec.NodeName))
	}
	return r.wakeIfConcerned(ctx, q, pod.Spec.NodeName)
}

func (r *reconciler) budgetChanged(ctx context.Context, c change[*policyv1.PodDisruptionBudget], q queue) error {
	if c.kind == listed {
		return nil
	}
	// The second are for underutilized nodes that a budget keeps.
	return errors.Join(r.wakeDrainingIn(ctx, q, c.object.Namespace), r.wakeBlocked(ctx, q, v1alpha1.BudgetChanged))
}

func (r *reconciler) deploymentChanged(ctx context.Context, c change[*appsv1.Deployment], q queue) error {
	if c.kind == listed {
		return nil
	}
	err := r.wakeDrainingIn(ctx, q, c.object.Namespace)
	// Whether its pod can surge decides whether a budget keeps an underutilized node.
	edited := c.kind == updated && (c.object.Generation != c.previous.Generation || !maps.Equal(c.object.Labels, c.previous.Labels))
	if edited && ptr.Deref(c.object.Spec.Replicas, 1) == 1 {
		return errors.Join(err, r.wakeBlocked(ctx, q, v1alpha1.BudgetChanged))
	}
	return err
}

// wakeDrainingIn queues the draining nodes that have a pod in the namespace.
func (r *reconciler) wakeDrainingIn(ctx context.Context, q queue, namespace string) error {
	return r.wakeDrainingInAny(ctx, q, sets.New(namespace))
}

func (r *reconciler) wakeDrainingInAny(ctx context.Context, q queue, namespaces sets.Set[string]) error {
	var nodes corev1.NodeList
	if err := r.cached.List(ctx, &nodes, client.MatchingFields{caches.PhaseField: string(v1alpha1.PhaseDraining)}); err != nil {
		return err
	}
	for i := range nodes.Items {
		pods, err := drain.PodsOn(ctx, r.cached, nodes.Items[i].Name)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(pods, func(p corev1.Pod) bool { return namespaces.Has(p.Namespace) }) {
			enqueue(q, &nodes.Items[i])
		}
	}
	return nil
}
