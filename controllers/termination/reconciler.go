// Package termination is the one reconciler that writes to Nodes. It reads a view of a node, lets
// package decide say what it needs, and writes once.
package termination

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/decide"
	"github.com/sundown-dev/sundown/controllers/evictor"
	"github.com/sundown-dev/sundown/controllers/room"
	"github.com/sundown-dev/sundown/controllers/slots"
)

type reconciler struct {
	Options
	// cached reads from the informers and writes to the API server; live reads from the API server.
	cached  client.Client
	live    client.Reader
	events  events.EventRecorder
	evictor *evictor.Evictor
	slots   *slots.Admitter
	room    *room.Surveyor
	waker   *waker
	memory  memories

	watchesServices bool
}

// Reconcile takes one step with one node.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	node := &corev1.Node{}
	if err := r.cached.Get(ctx, request.NamespacedName, node); err != nil {
		if apierrors.IsNotFound(err) {
			r.forget(request.Name)
		}
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	r.slots.Observe(node)
	memory := r.recall(node)
	if memory.outdated == node.ResourceVersion {
		return reconcile.Result{}, nil // the watch is about to bring a newer one
	}

	decision, err := r.decide(ctx, node, memory)
	if err == nil {
		err = r.apply(ctx, node, memory, decision)
	}
	if memory.holdsRoom {
		var written *corev1.Node
		if err == nil && decision.Transition != nil {
			written = decision.Node
		}
		memory.holdsRoom = false
		r.room.Release(written)
	}
	if client.IgnoreNotFound(err) != nil && r.lasts(ctx, node, memory, err) {
		r.reportFailure(ctx, node, memory, decision.Node, err)
	}
	switch {
	case annotationsAreFull(err):
		return reconcile.Result{}, nil // only a change to the node can make room
	case errors.Is(err, errRoomBusy):
		return reconcile.Result{RequeueAfter: wait.Jitter(100*time.Millisecond, 2)}, nil
	case apierrors.IsConflict(err):
		// The event of whoever won comes first. The timer is for a conflict that had no winner.
		return reconcile.Result{RequeueAfter: time.Second}, nil
	case err != nil || decision.WakeAt.IsZero():
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	return reconcile.Result{RequeueAfter: max(time.Until(decision.WakeAt), time.Millisecond)}, nil
}

func (r *reconciler) apply(ctx context.Context, node *corev1.Node, memory *memory, d decide.Decision) error {
	// Before the write, which may fail: dropping a move is safe whatever is stored.
	r.evictor.Keep(node.Name, d.Wants)
	changed, err := r.write(ctx, node, d.Node, memory)
	if err != nil {
		return err
	}
	if !v1alpha1.Committed(node) {
		memory.commit = d.Node.Annotations[v1alpha1.AnnotationCommit]
	}
	if memory.unblockedSince = cmp.Or(memory.unblockedSince, time.Now()); len(d.Blockers) > 0 {
		memory.unblockedSince = time.Time{}
	}
	if d.Marked {
		memory.marks = [2]time.Time{memory.marks[1], time.Now()}
	}
	r.announce(ctx, node, d, memory, changed)
	r.evictor.Start(ctx, node.Name, d.Moves)
	for _, call := range d.Calls {
		r.dispatch(ctx, d.Node, &memory.errands, call)
	}
	return nil
}

// write stores the changes from node to wanted, if there are any, and leaves the stored Node in wanted.
func (r *reconciler) write(ctx context.Context, node, wanted *corev1.Node, memory *memory) (changed bool, err error) {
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
	memory.outdated = node.ResourceVersion
	return true, nil
}
