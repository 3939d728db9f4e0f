package termination

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/caches"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/placeholder"
)

// gatherReplacements is how long a node's detail may trail the replacement pod that it names.
const gatherReplacements = 500 * time.Millisecond

func (r *reconciler) podChanged(ctx context.Context, c change[*corev1.Pod], q queue) error {
	before, after := c.previous, c.object
	if c.kind == deleted {
		before, after = c.object, nil
	}
	r.planner.PodChanged(before, after)
	r.handovers.PodChanged(before, after)
	pod := c.object
	if node := placeholder.NodeOf(pod); node != "" && pod.Namespace == r.Namespace {
		q.AddAfter(requestFor(node), gatherPlaceholders)
	}
	if c.kind == listed {
		return nil
	}
	if c.kind == deleted || drain.Unready(pod) || (c.kind == updated && drain.Unready(c.previous)) {
		wakeNamespaceSoon(q, pod.Namespace)
	}
	if drain.Own(pod, r.Namespace) {
		return errors.Join(r.wakeBlocked(ctx, q, v1alpha1.SundownPodChanged), r.wakeIfConcerned(ctx, q, pod.Spec.NodeName))
	}
	return r.wakeIfConcerned(ctx, q, pod.Spec.NodeName)
}

// wakeNamespaceSoon makes one request of a burst of events: the scheduler can touch thousands of Pending pods at once.
func wakeNamespaceSoon(q queue, namespace string) {
	q.AddAfter(reconcile.Request{NamespacedName: client.ObjectKey{Namespace: namespace}}, gatherReplacements)
}

func ownerChanged[T client.Object](_ context.Context, c change[T], q queue) error {
	if c.kind != listed {
		wakeNamespaceSoon(q, c.object.GetNamespace())
	}
	return nil
}

func (r *reconciler) jobChanged(ctx context.Context, c change[*batchv1.Job], q queue) error {
	if c.kind == updated && c.object.Generation != c.previous.Generation {
		return errors.Join(ownerChanged(ctx, c, q), r.wakeBlocked(ctx, q, v1alpha1.JobChanged))
	}
	return ownerChanged(ctx, c, q)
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
	err := errors.Join(ownerChanged(ctx, c, q), r.wakeDrainingIn(ctx, q, c.object.Namespace))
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

// wakeDrainingIn queues the draining nodes that have a pod in the namespace, or have displaced one.
func (r *reconciler) wakeDrainingIn(ctx context.Context, q queue, namespace string) error {
	return r.wakeIn(ctx, q, namespace, client.MatchingFields{caches.PhaseField: string(v1alpha1.PhaseDraining)})
}

// wakeWaitingIn also queues the drained nodes that have displaced a workload there, and the underutilized ones that it keeps.
func (r *reconciler) wakeWaitingIn(ctx context.Context, q queue, namespace string) error {
	return errors.Join(
		r.wakeDrainingIn(ctx, q, namespace),
		r.wakeIn(ctx, q, namespace, client.MatchingFields{caches.PhaseField: string(v1alpha1.PhaseDrained)}),
		r.wakeIn(ctx, q, namespace, client.MatchingFields{caches.CauseField: string(v1alpha1.CauseRescheduling)}),
	)
}

func (r *reconciler) wakeIn(ctx context.Context, q queue, namespace string, selected ...client.ListOption) error {
	var nodes corev1.NodeList
	if err := r.cached.List(ctx, &nodes, selected...); err != nil {
		return err
	}
	for i := range nodes.Items {
		node := &nodes.Items[i]
		var pods corev1.PodList
		if err := r.cached.List(ctx, &pods, client.InNamespace(namespace), client.MatchingFields{drain.NodeNameField: node.Name}, client.Limit(1)); err != nil {
			return err
		}
		if len(pods.Items) > 0 || hasDisplaced(node, namespace) {
			enqueue(q, node)
		}
	}
	return nil
}

func hasDisplaced(node *corev1.Node, namespace string) bool {
	if v1alpha1.PhaseOf(node).Leaving() && v1alpha1.ReasonOf(node) == v1alpha1.ReasonRequested {
		return false // which saves reading the record
	}
	state, _ := v1alpha1.ReadState(node) // a node with an unreadable record waits for nothing else
	displaced := state.NotBack
	if state.Removal != nil {
		displaced = state.Removal.Displaced
	}
	return displaced != nil && slices.ContainsFunc(displaced.Workloads, func(w v1alpha1.DisplacedWorkload) bool { return w.Namespace == namespace })
}
