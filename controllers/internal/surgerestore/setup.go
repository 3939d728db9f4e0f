package surgerestore

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/surge"
)

const (
	// nodeField selects Deployments by the node in their record. Those without one are not in the index.
	nodeField = "surgedFor"
	// workers keep one namespace's slow webhook from holding up the others.
	workers = 4
)

// Setup adds the reconciler to the manager, whose cache must be set up by package caches.
func Setup(mgr manager.Manager) error {
	// Before the manager starts, adding an index does not block, so there is nothing to cancel.
	if err := mgr.GetFieldIndexer().IndexField(context.Background(), &appsv1.Deployment{}, nodeField, surgedFor); err != nil {
		return fmt.Errorf("index the Deployments that are surging: %w", err)
	}
	r := &reconciler{cached: mgr.GetClient(), live: mgr.GetAPIReader(), events: mgr.GetEventRecorder("sundown")}
	hasRecord := predicate.NewPredicateFuncs(func(d client.Object) bool { return len(surgedFor(d)) > 0 })
	removalMayHaveEnded := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return e.ObjectOld.GetAnnotations()[v1alpha1.AnnotationState] != e.ObjectNew.GetAnnotations()[v1alpha1.AnnotationState]
	}}
	return builder.ControllerManagedBy(mgr).Named("surgerestore").
		WithOptions(controller.Options{
			MaxConcurrentReconciles: workers,
			// No watch event shows when an admission policy stops refusing.
			RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](250*time.Millisecond, 5*time.Minute),
		}).
		For(&appsv1.Deployment{}, builder.WithPredicates(hasRecord)).
		Watches(&corev1.Node{}, handler.EnqueueRequestsFromMapFunc(r.surgesOf), builder.WithPredicates(removalMayHaveEnded)).
		Complete(r)
}

func surgedFor(object client.Object) []string {
	if d, ok := object.(*appsv1.Deployment); ok {
		if record, found := surge.Read(d); found {
			return []string{record.Node()}
		}
	}
	return nil
}

func (r *reconciler) surgesOf(ctx context.Context, node client.Object) (requests []reconcile.Request) {
	var list appsv1.DeploymentList
	if err := r.cached.List(ctx, &list, client.MatchingFields{nodeField: node.GetName()}); err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "cannot tell which Deployments were surged", "node", node.GetName())
	}
	for i := range list.Items {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&list.Items[i])})
	}
	return requests
}
