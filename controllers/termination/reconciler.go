package termination

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/decide"
	"github.com/sundown-dev/sundown/controllers/evictor"
	"github.com/sundown-dev/sundown/controllers/internal/limiter"
	"github.com/sundown-dev/sundown/controllers/internal/ownerevents"
	"github.com/sundown-dev/sundown/controllers/internal/placeholders"
	"github.com/sundown-dev/sundown/controllers/internal/reads"
	"github.com/sundown-dev/sundown/controllers/internal/seallist"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/placeholder"
	"github.com/sundown-dev/sundown/internal/scaledown"
)

type reconciler struct {
	Options
	// cached reads from the informers and writes to the API server; live reads from the API server.
	cached  client.Client
	live    client.Reader
	events  events.EventRecorder
	evictor *evictor.Evictor
	limiter *limiter.Limiter
	planner *scaledown.Planner
	waker   *waker
	reads   *reads.Index
	// seals is nil if the cluster has no SealList for Sundown to write.
	seals *seallist.List

	ownerEvents  *ownerevents.Sender
	placeholders *placeholders.Writer
	handovers    *placeholders.Handovers

	watchesServices, watchesWorkloads bool

	mu    sync.Mutex
	nodes map[string]*nodeState
}

func newReconciler(options Options, cached client.Client, live client.Reader, events events.EventRecorder) *reconciler {
	w := &waker{}
	handovers := placeholders.NewHandovers(cached, w.wake)
	return &reconciler{
		Options: options, cached: cached, live: live, events: events, waker: w, reads: reads.New(cached), nodes: map[string]*nodeState{},
		evictor: evictor.New(evictor.Options{Client: options.Client, Wake: w.wake, WakeSoon: w.wakeAfter, Fallback: options.Fallback, BeforeFreeingRoom: handovers.Begin}),
		limiter: limiter.New(live, w.wake),
		planner: scaledown.NewPlanner(cached, w.wakeInTurn),

		ownerEvents: ownerevents.NewSender(cached), placeholders: placeholders.New(cached, w.wake), handovers: handovers,
	}
}

// Reconcile takes one step with one node.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	node := &corev1.Node{}
	if err := r.cached.Get(ctx, request.NamespacedName, node); apierrors.IsNotFound(err) {
		return r.cleanUpAfter(ctx, request.Name)
	} else if err != nil {
		return reconcile.Result{}, err
	}
	r.limiter.Observe(node)
	state := r.stateOf(node)
	if state.outdated == node.ResourceVersion {
		return reconcile.Result{}, nil // the watch is about to bring a newer one
	}

	reader := r.reads.Begin(node.Name)
	decision, err := r.decide(ctx, reader, node, state)
	reader.End(waitsForWhatItRead(decision))
	if err == nil {
		err = r.apply(ctx, node, state, &decision)
	}
	state.snapshot = nil // thousands of marked nodes would each keep a copy of their pods
	failed := client.IgnoreNotFound(err) != nil && r.persists(ctx, node, state, err)
	if r.settleRoom(node, state, err == nil && decision.Transition != nil, failed); failed {
		r.reportFailure(ctx, node, state, decision.Node, err)
	}
	switch {
	case annotationsAreFull(err):
		return reconcile.Result{}, nil // only a change to the node can make room
	case apierrors.IsConflict(err):
		// The event of whoever won comes first. The timer is for a conflict that had no winner.
		return reconcile.Result{RequeueAfter: time.Second}, nil
	case err != nil || decision.WakeAt.IsZero():
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	return reconcile.Result{RequeueAfter: max(time.Until(decision.WakeAt), time.Millisecond), Priority: new(priorityOf(decision.Node))}, nil
}

// cleanUpAfter is for a Node that has gone.
func (r *reconciler) cleanUpAfter(ctx context.Context, node string) (reconcile.Result, error) {
	justGone := r.forget(node)
	if err := r.syncPlaceholders(ctx, node, nil); err != nil || r.seals.Entry(node) == "" {
		return reconcile.Result{}, err
	}
	if justGone {
		r.seals.RemoveLater(node)
		return reconcile.Result{RequeueAfter: unlistGoneAfter}, nil
	}
	return reconcile.Result{}, r.seals.Remove(ctx, node)
}

func (r *reconciler) apply(ctx context.Context, node *corev1.Node, state *nodeState, d *decide.Decision) error {
	// Before the write, which may fail: dropping a move is safe whatever is stored.
	r.evictor.Sync(ctx, node.Name, d.Running, nil)
	again, err := r.syncSeal(ctx, node, d.Node, state)
	if err != nil {
		return err
	}
	d.WakeAt = drain.Earliest(d.WakeAt, again)
	changed, err := r.write(ctx, node, d.Node, state)
	if err != nil {
		return err
	}
	if !v1alpha1.Committed(node) {
		state.commit = d.Node.Annotations[v1alpha1.AnnotationCommit]
	}
	if state.unblockedSince = cmp.Or(state.unblockedSince, time.Now()); len(d.Blockers) > 0 {
		state.unblockedSince = time.Time{}
	}
	if d.Marked {
		state.marks = [2]time.Time{state.marks[1], time.Now()}
	}
	if !d.Unanswered {
		waiting := waitsForLimiter(*d)
		r.limiter.Report(d.Node, limiter.Status{Blocked: len(d.Blockers) > 0 && !waiting, Waiting: waiting, Empty: state.empty})
	}
	r.emit(ctx, node, *d, state, changed)
	r.evictor.Sync(ctx, node.Name, d.Running, d.Moves)
	r.emitToOwners(ctx, *d, state)
	for _, call := range d.Calls {
		r.dispatch(ctx, d.Node, &state.calls, call)
	}
	return r.syncPlaceholders(ctx, node.Name, d.Placeholders)
}

func waitsForLimiter(d decide.Decision) bool {
	if len(d.Blockers) == 0 {
		return false
	}
	cause := d.Blockers[0].Cause
	return cause == v1alpha1.CauseConcurrency || (cause == v1alpha1.CauseReplacement && v1alpha1.PhaseOf(d.Node) == v1alpha1.PhaseTerminable)
}

// syncPlaceholders is for every node, and for one that has gone, so that no placeholder outlives its removal.
func (r *reconciler) syncPlaceholders(ctx context.Context, node string, wanted *placeholder.Wanted) error {
	existing, err := placeholder.List(ctx, r.cached, r.Namespace, node)
	if err == nil {
		r.placeholders.Sync(ctx, node, existing, ptr.Deref(wanted, placeholder.Wanted{}))
	}
	return err
}

// write stores the changes from node to wanted, if there are any, and leaves the stored Node in wanted.
func (r *reconciler) write(ctx context.Context, node, wanted *corev1.Node, state *nodeState) (changed bool, err error) {
	if equality.Semantic.DeepEqual(node.ObjectMeta, wanted.ObjectMeta) && equality.Semantic.DeepEqual(node.Spec, wanted.Spec) {
		return false, nil
	}
	err = r.cached.Patch(ctx, wanted, client.MergeFromWithOptions(node, client.MergeFromWithOptimisticLock{}))
	// The write that removes a deleted Node's last finalizer makes no new version either.
	if err == nil && wanted.ResourceVersion == node.ResourceVersion && (wanted.DeletionTimestamp == nil || len(wanted.Finalizers) > 0) {
		err = errWriteDropped
	}
	if err != nil {
		return false, fmt.Errorf("write node %s: %w", node.Name, err)
	}
	state.outdated = node.ResourceVersion
	return true, nil
}
