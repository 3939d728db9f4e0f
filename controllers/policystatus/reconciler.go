package policystatus

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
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

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/caches"
	"github.com/sundown-dev/sundown/provider"
)

// debounce merges a burst of node changes into one status write.
const debounce = time.Second

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

type reconciler struct {
	client    client.Client
	providers provider.Set
}

// Setup adds the reconciler to the manager, whose cache must be set up by package caches.
func Setup(mgr manager.Manager, providers provider.Set) error {
	return builder.ControllerManagedBy(mgr).Named("policystatus").
		WithOptions(controller.Options{
			RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, 10*time.Second),
		}).
		For(&v1alpha1.TerminationPolicy{}).
		Watches(&corev1.Node{}, handler.Funcs{
			CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { recount(q, e.Object) },
			UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) { recount(q, e.ObjectOld, e.ObjectNew) },
			DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { recount(q, e.Object) },
		}, builder.WithPredicates(predicate.LabelChangedPredicate{})).
		Complete(&reconciler{client: mgr.GetClient(), providers: providers})
}

func recount(q queue, nodes ...client.Object) {
	for _, node := range nodes {
		if policy := node.GetLabels()[v1alpha1.LabelPolicy]; policy != "" {
			q.AddAfter(reconcile.Request{NamespacedName: types.NamespacedName{Name: policy}}, debounce)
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
	if equality.Semantic.DeepEqual(status, policy.Status) {
		return reconcile.Result{}, nil
	}
	// The whole status is sent, since a diff would leave out the counts that are 0. A stale
	// write does no harm: its own watch event triggers another reconcile.
	patch, err := json.Marshal(map[string]v1alpha1.TerminationPolicyStatus{"status": status})
	if err == nil {
		err = r.client.Status().Patch(ctx, policy.DeepCopy(), client.RawPatch(types.MergePatchType, patch))
	}
	return reconcile.Result{}, client.IgnoreNotFound(err)
}
