package termination

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

func requestFor(node string) reconcile.Request {
	return reconcile.Request{NamespacedName: types.NamespacedName{Name: node}}
}

// Drains that are running come first, then the nodes that wait for one, and then the rest. A new leader or a new policy can bring thousands of those.
const drainPriority, ordinaryPriority = 100, 0

func priorityOf(node *corev1.Node) int {
	switch phase := v1alpha1.PhaseOf(node); {
	case phase == v1alpha1.PhaseTerminable:
		return ordinaryPriority
	case phase.Leaving() || node.Spec.Unschedulable: // which a cancel has to undo
		return drainPriority
	}
	return handler.LowPriority
}

func enqueue(q queue, node *corev1.Node) { add(q, node.Name, priorityOf(node), 0) }

func add(q queue, node string, priority int, after time.Duration) {
	if ranked, ok := q.(priorityqueue.PriorityQueue[reconcile.Request]); ok {
		ranked.AddWithOpts(priorityqueue.AddOpts{Priority: &priority, After: after}, requestFor(node))
		return
	}
	q.Add(requestFor(node))
}

// waker lets background work queue a node.
type waker struct{ queue atomic.Pointer[queue] }

func (w *waker) attach(_ context.Context, q queue) error {
	w.queue.Store(&q)
	return nil
}

// wake is for a node that can take its next step now.
func (w *waker) wake(node string) { w.add(node, drainPriority, 0) }

func (w *waker) wakeAfter(node string, after time.Duration) { w.add(node, drainPriority, after) }

// wakeInTurn is for a change that may concern thousands of nodes.
func (w *waker) wakeInTurn(node string) { w.add(node, ordinaryPriority, 0) }

// add does nothing before the controller starts, which looks at every node anyway.
func (w *waker) add(node string, priority int, after time.Duration) {
	if q := w.queue.Load(); q != nil {
		add(*q, node, priority, after)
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
