package termination

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/provider"
	"github.com/sundown-dev/sundown/statemachine"
)

// This file stands in for controller-runtime: it calls Reconcile, one node at a time, in an order that the test chooses.

// leader is one process, and all that a crash loses.
type leader struct {
	*reconciler
	ctx               context.Context
	stop              context.CancelFunc
	queue             *fakeQueue
	wakeAt            map[string]time.Time
	crashesAfterWrite bool

	// These describe the current reconcile: how many lists it has read, the change of phase that it has
	// stored, and the transitions that it has reported in Events.
	lists    atomic.Int32
	stored   statemachine.Transition
	reported []statemachine.Event
}

// startLeader replaces the leader, if there is one. The new one's cache lags as far as the old one's did.
// It is the only place that wires the reconciler, so whatever Setup starts beside it is started here, under l.ctx.
func (w *world) startLeader() {
	options := Options{
		Namespace: v1alpha1.DefaultNamespace, Settle: settle, MaxSealed: w.maxSealed, Fallback: 30 * time.Second,
		Providers: provider.Set{
			v1alpha1.ProviderHTTP: fakeProvider{w, v1alpha1.ProviderHTTP}, v1alpha1.ProviderAWS: fakeProvider{w, v1alpha1.ProviderAWS},
		},
	}
	if w.leader == nil {
		options.Client = w.newClientset()
	} else {
		options.Client = w.leader.Client
		w.leader.stop()
	}
	l := &leader{queue: &fakeQueue{names: sets.New[string](), added: make(chan struct{}, 1)}, wakeAt: map[string]time.Time{}}
	l.ctx, l.stop = context.WithCancel(logr.NewContext(w.ended, logr.Discard()))
	l.reconciler = newReconciler(options, cachedClient{world: w}, liveReader{w}, l)
	w.mu.Lock()
	w.leader = l
	w.mu.Unlock()
	require.NoError(w.t, l.waker.attach(l.ctx, l.queue))
	for _, node := range w.cache.nodes {
		require.NoError(w.t, l.nodeChanged(l.ctx, change[*corev1.Node]{kind: listed, object: node}, l.queue))
	}
}

// Eventf notes the Events whose action is a transition. Its signature is client-go's.
func (l *leader) Eventf(_, _ runtime.Object, _, _, action, _ string, _ ...any) {
	if event := statemachine.Event(action); slices.ContainsFunc(statemachine.Rules(), func(r statemachine.Rule) bool { return r.Event == event }) {
		l.reported = append(l.reported, event)
	}
}

// countList ends a reconcile that asks for the same thing again and again, and so would never return.
func (w *world) countList() {
	if w.leader.lists.Add(1) > 1000 {
		require.FailNow(w.t, "a step keeps asking for what it was given")
	}
}

// fakeQueue holds the nodes that were woken. It panics on any method but Add.
type fakeQueue struct {
	queue
	mu    sync.Mutex
	names sets.Set[string]
	added chan struct{}
}

func (q *fakeQueue) Add(request reconcile.Request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.names.Insert(request.Name)
	select {
	case q.added <- struct{}{}:
	default:
	}
}

// take reports whether the node was queued.
func (q *fakeQueue) take(name string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	defer q.names.Delete(name)
	return q.names.Has(name)
}

// reconcile takes one step with the node, whether or not it was woken.
func (n *worker) reconcile() {
	n.advance(tick)
	n.catchUpOthers()
	l := n.leader
	l.queue.take(n.name)
	l.lists.Store(0)
	l.stored, l.reported = statemachine.Transition{}, nil

	result, err := l.Reconcile(l.ctx, requestFor(n.name))
	require.NoError(n.t, err)
	require.NotEqual(n.t, time.Millisecond, result.RequeueAfter, "the step asks to be woken in the past")
	if delete(l.wakeAt, n.name); result.RequeueAfter > 0 {
		l.wakeAt[n.name] = time.Now().Add(result.RequeueAfter)
	}
	n.checkTransition(l.stored, l.reported)
	n.deliver(func(r *request) bool { return r.kind == evictorRequest })
	for _, r := range n.pending() {
		if r.kind == terminateRequest && r.subject == n.name && r.sent.Equal(time.Now()) {
			require.True(n.t, v1alpha1.Committed(n.node), "Terminate was asked for without a commit")
		}
	}
	if l.ctx.Err() != nil {
		n.startLeader()
	}
}

func (w *world) inOrder() []*worker { return slices.Concat(w.workers[w.first:], w.workers[:w.first]) }

func (w *world) reconcileAll() {
	for _, n := range w.inOrder() {
		n.reconcile()
	}
}

// round brings the calls and the cache up to date, and reconciles only the nodes that were woken or whose
// timer is due. So a wake that the controller forgets leaves a node stuck. It reports whether there were any.
func (w *world) round() (busy bool) {
	w.deliver(func(*request) bool { return true })
	w.catchUp()
	for _, n := range w.inOrder() {
		if at, set := w.leader.wakeAt[n.name]; w.leader.queue.take(n.name) || (set && !time.Now().Before(at)) {
			n.reconcile()
			busy = true
		}
	}
	return busy
}

// rest runs the controller on its own output, with the clock all but still, until it has nothing to do.
func (w *world) rest() {
	for rounds := 0; w.round(); rounds++ {
		require.Less(w.t, rounds, 25*len(w.workers), "the controller does not settle")
	}
	for _, n := range w.remaining() {
		n.checkWaitIsExplained()
	}
	w.noteWaits()
}

// awaitTimer moves the clock to the next timer: one that Reconcile returned, or one of the reconciler's own that wakes a node.
func (w *world) awaitTimer() {
	var next time.Time
	for _, at := range w.leader.wakeAt {
		next = drain.Earliest(next, at)
	}
	wait := time.Minute
	if !next.IsZero() {
		wait = time.Until(next)
	}
	if wait <= 0 {
		return
	}
	w.deliver(func(r *request) bool { return time.Since(r.sent)+wait+tick >= provider.CallTimeout })
	select {
	case <-w.leader.queue.added: // of a wake before now
	default:
	}
	select {
	case <-w.leader.queue.added:
	case <-time.After(wait):
	}
	w.advance(0)
}
