package termination

import (
	"context"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/caches"
	"github.com/sundown-dev/sundown/drain"
)

// watches lists everything that can move a node on. Whatever a step reads must be here.
//
// A handler may pass over a node because of its cached phase: if that phase is stale, the node's own
// event is still to come.
func (r *reconciler) watches(c cache.Cache) []source.Source {
	return []source.Source{
		watch(c, &corev1.Node{}, r.nodeChanged),
		watch(c, &corev1.Pod{}, r.podChanged),
		watch(c, &v1alpha1.TerminationPolicy{}, r.policyChanged),
		watch(c, &policyv1.PodDisruptionBudget{}, r.budgetChanged),
		watch(c, &corev1.PersistentVolumeClaim{}, r.claimChanged),
		watch(c, &corev1.PersistentVolume{}, r.volumeChanged),
		watch(c, &appsv1.Deployment{}, r.deploymentChanged),
		watch(c, &storagev1.VolumeAttachment{}, r.attachmentChanged),
	}
}

func (r *reconciler) nodeChanged(ctx context.Context, c change[*corev1.Node], q queue) error {
	if c.kind == deleted {
		r.slots.Forget(c.object.Name)
	} else {
		r.slots.Observe(c.object)
	}
	r.room.Changed()
	enqueue(q, c.object)
	if c.kind == listed {
		return nil
	}
	return r.wakeBlockedBy(ctx, q, v1alpha1.CauseNoSuccessor)
}

func (r *reconciler) podChanged(ctx context.Context, c change[*corev1.Pod], q queue) error {
	r.room.Changed()
	pod := c.object
	switch {
	case c.kind == listed:
		return nil
	case drain.Rebuffed(pod):
		return r.wakeDrainingIn(ctx, q, pod.Namespace)
	case drain.Own(pod, r.Namespace):
		return errors.Join(r.wakeBlockedBy(ctx, q, v1alpha1.CauseNoSuccessor), r.wakeIfConcerned(ctx, q, pod.Spec.NodeName))
	}
	return r.wakeIfConcerned(ctx, q, pod.Spec.NodeName)
}

func (r *reconciler) attachmentChanged(ctx context.Context, c change[*storagev1.VolumeAttachment], q queue) error {
	return r.wakeIfConcerned(ctx, q, c.object.Spec.NodeName)
}

// wakeIfConcerned queues the node if its pods matter: it has a phase, or could be marked.
func (r *reconciler) wakeIfConcerned(ctx context.Context, q queue, name string) error {
	var node corev1.Node
	if err := r.cached.Get(ctx, client.ObjectKey{Name: name}, &node); err != nil {
		return client.IgnoreNotFound(err)
	}
	if v1alpha1.PhaseOf(&node) == v1alpha1.PhaseInService {
		var policy v1alpha1.TerminationPolicy
		err := r.cached.Get(ctx, client.ObjectKey{Name: node.Labels[v1alpha1.LabelPolicy]}, &policy)
		if err != nil || policy.Spec.Underutilized == nil {
			return client.IgnoreNotFound(err)
		}
	}
	enqueue(q, &node)
	return nil
}

func (r *reconciler) policyChanged(ctx context.Context, c change[*v1alpha1.TerminationPolicy], q queue) error {
	if c.kind == listed || (c.kind == updated && c.object.Generation == c.previous.Generation) {
		return nil
	}
	var nodes corev1.NodeList
	err := r.cached.List(ctx, &nodes)
	for i := range nodes.Items {
		enqueue(q, &nodes.Items[i])
	}
	return err
}

func (r *reconciler) budgetChanged(ctx context.Context, c change[*policyv1.PodDisruptionBudget], q queue) error {
	if c.kind == listed {
		return nil
	}
	// The second are for underutilized nodes that a budget keeps.
	return errors.Join(r.wakeDrainingIn(ctx, q, c.object.Namespace), r.wakeBlockedBy(ctx, q, v1alpha1.CauseDisruptionBudget))
}

func (r *reconciler) deploymentChanged(ctx context.Context, c change[*appsv1.Deployment], q queue) error {
	if c.kind == listed {
		return nil
	}
	return r.wakeDrainingIn(ctx, q, c.object.Namespace)
}

func (r *reconciler) claimChanged(ctx context.Context, c change[*corev1.PersistentVolumeClaim], q queue) error {
	if c.kind == listed {
		return nil
	}
	r.room.Changed()
	return r.wakeDrainingIn(ctx, q, c.object.Namespace)
}

func (r *reconciler) volumeChanged(ctx context.Context, c change[*corev1.PersistentVolume], q queue) error {
	if c.kind == listed {
		return nil
	}
	r.room.Changed()
	return r.wakeBlockedBy(ctx, q, v1alpha1.CauseLocalData)
}

func (r *reconciler) wakeBlockedBy(ctx context.Context, q queue, cause v1alpha1.Cause) error {
	var nodes corev1.NodeList
	err := r.cached.List(ctx, &nodes, client.MatchingFields{caches.CauseField: string(cause)})
	for i := range nodes.Items {
		enqueue(q, &nodes.Items[i])
	}
	return err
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

// enqueue puts nodes that are leaving before the rest, of which a new policy can bring thousands.
func enqueue(q queue, node *corev1.Node) {
	if ranked, ok := q.(priorityqueue.PriorityQueue[reconcile.Request]); ok && !v1alpha1.PhaseOf(node).Leaving() {
		ranked.AddWithOpts(priorityqueue.AddOpts{Priority: new(handler.LowPriority)}, requestFor(node.Name))
		return
	}
	q.Add(requestFor(node.Name))
}
