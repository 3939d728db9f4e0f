package termination

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/caches"
	"github.com/sundown-dev/sundown/drain"
)

// gatherReplacements is how long a node's detail may trail the replacement pod that it names.
const gatherReplacements = 500 * time.Millisecond

func (r *reconciler) podChanged(ctx context.Context, c change[*corev1.Pod], q queue) error {
	r.room.Changed()
	if c.kind == listed {
		return nil
	}
	pod := c.object
	// The scheduler can touch thousands of Pending pods at once, and the queue makes one request of them.
	// No move waits for this: budgets and Deployments have watches of their own.
	if c.kind == deleted || drain.Unready(pod) || (c.kind == updated && drain.Unready(c.previous)) {
		q.AddAfter(reconcile.Request{NamespacedName: client.ObjectKey{Namespace: pod.Namespace}}, gatherReplacements)
	}
	if drain.Own(pod, r.Namespace) {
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

func (r *reconciler) serviceChanged(ctx context.Context, c change[*corev1.Service], q queue) error {
	// A node that has left the load balancers does not go back, so only a Service that kept one there matters.
	if (c.kind == deleted && drain.LocalTraffic(c.object)) || (c.kind == updated && drain.LocalTraffic(c.previous)) {
		return r.wakeDrainingIn(ctx, q, c.object.Namespace)
	}
	return nil
}

// wakeDrainingIn queues the draining nodes that have a pod in the namespace.
func (r *reconciler) wakeDrainingIn(ctx context.Context, q queue, namespace string) error {
	var nodes corev1.NodeList
	if err := r.cached.List(ctx, &nodes, client.MatchingFields{caches.PhaseField: string(v1alpha1.PhaseDraining)}); err != nil {
		return err
	}
	for i := range nodes.Items {
		pods, err := drain.PodsOn(ctx, r.cached, nodes.Items[i].Name)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(pods, func(p corev1.Pod) bool { return p.Namespace == namespace }) {
			enqueue(q, &nodes.Items[i])
		}
	}
	return nil
}
