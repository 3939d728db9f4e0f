package policystatus

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/caches"
	"github.com/sundown-dev/sundown/internal/roll"
	"github.com/sundown-dev/sundown/provider"
)

// debounce merges a burst of node changes into one status write. A change that a roll waits for is written sooner: the
// more nodes the policy has, and so the more a write costs, the later.
const (
	debounce        = time.Second
	debouncePerNode = 200 * time.Microsecond
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

type reconciler struct {
	client    client.Client
	live      client.Reader
	providers provider.Set
}

// Setup adds the reconciler to the manager, whose cache must be set up by package caches.
func Setup(mgr manager.Manager, providers provider.Set) error {
	r := &reconciler{client: mgr.GetClient(), live: mgr.GetAPIReader(), providers: providers}
	return builder.ControllerManagedBy(mgr).Named("policystatus").
		WithOptions(controller.Options{
			RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, 10*time.Second),
		}).
		For(&v1alpha1.TerminationPolicy{}, builder.WithPredicates(predicate.Funcs{UpdateFunc: needsLookNow})).
		Watches(&v1alpha1.TerminationPolicy{}, handler.Funcs{UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) {
			q.AddAfter(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(e.ObjectNew)}, debounce)
		}}).
		WatchesRawSource(source.Kind(mgr.GetCache(), &corev1.Node{}, handler.TypedFuncs[*corev1.Node, reconcile.Request]{
			CreateFunc: func(ctx context.Context, e event.TypedCreateEvent[*corev1.Node], q queue) {
				r.nodeChanged(ctx, q, nil, e.Object)
			},
			UpdateFunc: func(ctx context.Context, e event.TypedUpdateEvent[*corev1.Node], q queue) {
				r.nodeChanged(ctx, q, e.ObjectOld, e.ObjectNew)
			},
			DeleteFunc: func(ctx context.Context, e event.TypedDeleteEvent[*corev1.Node], q queue) {
				r.nodeChanged(ctx, q, e.Object, nil)
			},
		})).
		Complete(r)
}

// needsLookNow leaves to the debounce a write that changed only counts or conditions. It would lead straight to the next such write.
func needsLookNow(e event.UpdateEvent) bool {
	before, wasPolicy := e.ObjectOld.(*v1alpha1.TerminationPolicy)
	after, isPolicy := e.ObjectNew.(*v1alpha1.TerminationPolicy)
	return !wasPolicy || !isPolicy || before.Generation != after.Generation || after.Status.ObservedGeneration != after.Generation ||
		!equality.Semantic.DeepEqual(before.Status.Roll, after.Status.Roll) || !equality.Semantic.DeepEqual(before.Status.Brake, after.Status.Brake)
}

// nodeChanged takes the node before and after an event. One of them may be nil.
func (r *reconciler) nodeChanged(ctx context.Context, q queue, before, after *corev1.Node) {
	relabelled := before == nil || after == nil || !maps.Equal(before.Labels, after.Labels)
	for _, node := range []*corev1.Node{before, after} {
		var policy v1alpha1.TerminationPolicy
		// A policy that the cache lacks has an event of its own to come.
		if node == nil || r.client.Get(ctx, client.ObjectKey{Name: node.Labels[v1alpha1.LabelPolicy]}, &policy) != nil {
			continue
		}
		request := reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&policy)}
		if movesRoll(&policy, before, after) || movesTriggers(&policy, before, after) {
			q.AddAfter(request, min(time.Duration(policy.Status.Nodes)*debouncePerNode, debounce))
		} else if relabelled || (v1alpha1.PhaseOf(node).Leaving() && roll.RequestOf(before, nil) != roll.RequestOf(after, nil)) {
			q.AddAfter(request, debounce)
		}
	}
}

// Reconcile brings one policy's status up to date.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var policy v1alpha1.TerminationPolicy
	if err := r.client.Get(ctx, request.NamespacedName, &policy); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	var nodes corev1.NodeList
	if err := r.client.List(ctx, &nodes, client.MatchingFields{caches.PolicyField: policy.Name}); err != nil {
		return reconcile.Result{}, fmt.Errorf("list the nodes of policy %s: %w", policy.Name, err)
	}
	status := statusOf(&policy, nodes.Items, r.providers)
	again, err := r.addTriggersAndBrake(ctx, &status, &policy, nodes.Items)
	if err == nil {
		status.Roll, err = r.rollOf(ctx, &policy, nodes.Items)
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	if equality.Semantic.DeepEqual(status, policy.Status) {
		return again, nil
	}
	// The status is replaced whole, since a diff would leave out the counts that are 0. The resourceVersion
	// keeps a stale copy from dropping a replacement that is owed.
	encoded, err := json.Marshal(status)
	if err != nil {
		return reconcile.Result{}, fmt.Errorf("encode the status of policy %s: %w", policy.Name, err)
	}
	patch := fmt.Appendf(nil, `[{"op":"replace","path":"/metadata/resourceVersion","value":%q},{"op":"add","path":"/status","value":%s}]`, policy.ResourceVersion, encoded)
	err = r.client.Status().Patch(ctx, policy.DeepCopy(), client.RawPatch(types.JSONPatchType, patch))
	if apierrors.IsConflict(err) {
		// The event of whoever won comes first. The timer is for a conflict that had no winner.
		return reconcile.Result{RequeueAfter: debounce}, nil
	}
	if err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	return again, nil
}
