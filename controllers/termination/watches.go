package termination

import (
	"context"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/caches"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/trigger"
	"github.com/sundown-dev/sundown/internal/workload"
)

// watches lists everything that can move a node on. Whatever a step reads must be here.
//
// A handler may pass over a node because of its cached phase: if that phase is stale, the node's own
// event is still to come.
func (r *reconciler) watches(c cache.Cache) []source.Source {
	sources := []source.Source{
		watch(c, &corev1.Pod{}, r.podChanged),
		watch(c, &policyv1.PodDisruptionBudget{}, r.budgetChanged),
		watch(c, &appsv1.Deployment{}, r.deploymentChanged),
		watch(c, &appsv1.ReplicaSet{}, ownerChanged[*appsv1.ReplicaSet](r)),
		watch(c, &corev1.Node{}, r.nodeChanged),
		watch(c, &v1alpha1.TerminationPolicy{}, r.policyChanged),
		watch(c, &corev1.PersistentVolumeClaim{}, r.claimChanged),
		watch(c, &corev1.PersistentVolume{}, r.volumeChanged),
		watch(c, &storagev1.VolumeAttachment{}, r.attachmentChanged),
	}
	if r.watchesServices {
		sources = append(sources, watch(c, &corev1.Service{}, r.serviceChanged))
	}
	if r.watchesWorkloads {
		sources = append(sources,
			watch(c, &appsv1.StatefulSet{}, ownerChanged[*appsv1.StatefulSet](r)), watch(c, &batchv1.Job{}, ownerChanged[*batchv1.Job](r)),
			watch(c, &storagev1.CSINode{}, r.attachLimitsChanged))
	}
	if r.seals != nil {
		sources = append(sources, watch(c, &v1alpha1.SealList{}, r.sealListChanged))
	}
	return sources
}

func (r *reconciler) nodeChanged(ctx context.Context, c change[*corev1.Node], q queue) error {
	if c.kind == deleted {
		r.limiter.Forget(c.object.Name)
	} else {
		r.limiter.Observe(c.object)
	}
	r.planner.NodeChanged(c.object.Name)
	enqueue(q, c.object)
	if c.kind == listed {
		return nil
	}
	if err := r.wakeDisplacedFrom(ctx, c, q); err != nil {
		return err
	}
	// Its record of a workload that is not back has kept other nodes.
	if c.kind == deleted && len(workload.NotBackOn(c.object)) > 0 {
		if err := r.wakeAll(ctx, q, client.MatchingFields{caches.CauseField: string(v1alpha1.CauseRescheduling)}); err != nil {
			return err
		}
	}
	if drain.KeepsCopies(c.object) && (c.kind == created || (c.kind == updated && !drain.KeepsCopies(c.previous))) {
		return r.wakeBlocked(ctx, q, v1alpha1.NodeChanged, v1alpha1.CopyHolderAdded)
	}
	return r.wakeBlocked(ctx, q, v1alpha1.NodeChanged)
}

func (r *reconciler) attachLimitsChanged(_ context.Context, c change[*storagev1.CSINode], _ queue) error {
	r.planner.NodeChanged(c.object.Name)
	return nil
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
		if err != nil || (policy.Spec.Underutilized == nil && len(workload.NotBackOn(&node)) == 0) {
			return client.IgnoreNotFound(err)
		}
	}
	if v1alpha1.PhaseOf(&node) == v1alpha1.PhaseDraining {
		add(q, name, drainPriority, r.evictor.GatherFor())
	} else {
		enqueue(q, &node)
	}
	return nil
}

func (r *reconciler) policyChanged(ctx context.Context, c change[*v1alpha1.TerminationPolicy], q queue) error {
	if c.kind == deleted {
		r.limiter.ForgetPolicy(c.object.Name)
	} else {
		r.limiter.ObservePolicy(c.object)
	}
	switch {
	case c.kind == listed:
		return nil
	case c.kind == updated && c.object.Generation == c.previous.Generation:
		wakeRolled(q, c.previous.Status.Roll, c.object.Status.Roll)
		return nil
	}
	return r.wakeAll(ctx, q)
}

func (r *reconciler) claimChanged(_ context.Context, c change[*corev1.PersistentVolumeClaim], q queue) error {
	if c.kind != listed {
		r.planner.ClaimChanged(client.ObjectKeyFromObject(c.object))
		wakeReaders(r, c, q, 0)
	}
	return nil
}

// volumeChanged goes by the claim too: a node that has looked through every volume has read the claims of its own.
func (r *reconciler) volumeChanged(ctx context.Context, c change[*corev1.PersistentVolume], q queue) error {
	wakeReaders(r, c, q, 0)
	if c.kind == listed {
		return nil
	}
	claim := c.object.Spec.ClaimRef
	if claim == nil && c.kind == updated {
		claim = c.previous.Spec.ClaimRef
	}
	if claim == nil {
		return nil
	}
	named := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: claim.Namespace, Name: claim.Name}}
	return r.claimChanged(ctx, change[*corev1.PersistentVolumeClaim]{kind: created, object: named}, q)
}

// wakeBlocked queues the nodes whose blocker, by the table of causes, one of the changes can end.
func (r *reconciler) wakeBlocked(ctx context.Context, q queue, changes ...v1alpha1.Change) (err error) {
	for _, change := range changes {
		for _, cause := range change.Wakes() {
			err = errors.Join(err, r.wakeAll(ctx, q, client.MatchingFields{caches.CauseField: string(cause)}))
		}
	}
	return err
}

func (r *reconciler) wakeAll(ctx context.Context, q queue, selected ...client.ListOption) error {
	var nodes corev1.NodeList
	err := r.cached.List(ctx, &nodes, selected...)
	// A new trigger takes the oldest nodes first, so they have to be the first to queue for a slot.
	slices.SortFunc(nodes.Items, func(a, b corev1.Node) int { return trigger.OldestFirst(&a, &b) })
	for i := range nodes.Items {
		enqueue(q, &nodes.Items[i])
	}
	return err
}
