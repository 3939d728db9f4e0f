package termination

import (
	"context"
	"fmt"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

func requestFor(node string) reconcile.Request {
	return reconcile.Request{NamespacedName: types.NamespacedName{Name: node}}
}

// waker lets background work queue a node.
type waker struct{ queue atomic.Pointer[queue] }

func (w *waker) attach(_ context.Context, q queue) error {
	w.queue.Store(&q)
	return nil
}

// wake does nothing before the controller starts, which looks at every node anyway.
func (w *waker) wake(node string) {
	if q := w.queue.Load(); q != nil {
		(*q).Add(requestFor(node))
	}
}

// change is one watch event.
type change[T client.Object] struct {
	// object is the newest state known, and previous the one before, on an update.
	object, previous T
	kind             changeKind
}

type changeKind string

const (
	listed  changeKind = "listed"
	created changeKind = "created"
	updated changeKind = "updated"
	deleted changeKind = "deleted"
)

// onChange queues the nodes that a change concerns. Unlike controller-runtime's own handlers it does
// not put the initial list last, where running drains would wait after a failover.
type onChange[T client.Object] func(context.Context, change[T], queue) error

func watch[T client.Object](c cache.Cache, kind T, handle onChange[T]) source.Source {
	return source.Kind(c, kind, handle)
}

func (h onChange[T]) Create(ctx context.Context, e event.TypedCreateEvent[T], q queue) {
	kind := created
	if e.IsInInitialList {
		kind = listed
	}
	h.handle(ctx, change[T]{kind: kind, object: e.Object}, q)
}

func (h onChange[T]) Update(ctx context.Context, e event.TypedUpdateEvent[T], q queue) {
	h.handle(ctx, change[T]{kind: updated, object: e.ObjectNew, previous: e.ObjectOld}, q)
}

func (h onChange[T]) Delete(ctx context.Context, e event.TypedDeleteEvent[T], q queue) {
	h.handle(ctx, change[T]{kind: deleted, object: e.Object}, q)
}

func (h onChange[T]) Generic(context.Context, event.TypedGenericEvent[T], queue) {}

func (h onChange[T]) handle(ctx context.Context, c change[T], q queue) {
	logger := log.FromContext(ctx)
	if debug := logger.V(1); debug.Enabled() {
		debug.Info("watch event", "event", c.kind, "type", fmt.Sprintf("%T", c.object),
			"object", client.ObjectKeyFromObject(c.object), "resourceVersion", c.object.GetResourceVersion())
	}
	if err := h(ctx, c, q); err != nil && ctx.Err() == nil {
		logger.Error(err, "cannot tell which nodes a watch event concerns", "object", client.ObjectKeyFromObject(c.object))
	}
}
