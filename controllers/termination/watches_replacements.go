package termination

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sundown-dev/sundown/drain"
)

// gatherReplacements is how long a node's detail may trail the replacement pod that it names.
const gatherReplacements = 500 * time.Millisecond

// replacementWatch wakes the drains that may be waiting for a pod on another node, or on none. The
// scheduler can touch thousands of Pending pods at once, so one look at the draining nodes serves a
// whole burst. No move waits for this: budgets and Deployments have watches of their own.
type replacementWatch struct {
	wake func(ctx context.Context, q queue, namespaces sets.Set[string]) error

	mu sync.Mutex
	// changed is nil unless a wake is due.
	changed sets.Set[string]
}

func (w *replacementWatch) podChanged(ctx context.Context, c change[*corev1.Pod], q queue) {
	if c.kind == listed || (!drain.Unready(c.object) && (c.kind != updated || !drain.Unready(c.previous))) {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.changed == nil {
		w.changed = sets.New[string]()
		// The context of an event ends when its handler returns.
		ctx := context.WithoutCancel(ctx)
		time.AfterFunc(gatherReplacements, func() { w.flush(ctx, q) })
	}
	w.changed.Insert(c.object.Namespace)
}

func (w *replacementWatch) flush(ctx context.Context, q queue) {
	w.mu.Lock()
	namespaces := w.changed
	w.changed = nil
	w.mu.Unlock()
	if err := w.wake(ctx, q, namespaces); err != nil {
		log.FromContext(ctx).Error(err, "cannot tell which nodes wait for a replacement pod")
	}
}
