package webhook

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/reasons"
	"github.com/sundown-dev/sundown/internal/text"
)

const (
	maxUserName = 256
	// A write is remembered for so long, and so many at most.
	secondCallWithin, writesRemembered = 2 * timeout, 10000
	// parallelRequests keeps two replicas, and the leader's drains, within the 300 calls that the API server
	// queues for one service account. Each call beyond that is refused and waits a second, the lease's too.
	parallelRequests = 112
)

var conflictBackoff = wait.Backoff{Steps: 10, Duration: 5 * time.Millisecond, Factor: 1.5, Jitter: 0.5}

var errAnnotationsFull = errors.New("its annotations are too near the limit of 256 KiB for Sundown to record this delete; remove or shorten some of them, and delete it again")

// edit puts a request on a node, and reports whether that changed it.
type edit func(*corev1.Node, v1alpha1.Request) (changed bool, err error)

// request makes sure that the node's removal is asked for, and returns the node as it then is.
func (h *Handler) request(ctx context.Context, meant *corev1.Node, user string) (*corev1.Node, error) {
	if h.followsOurWrite(meant) || h.repeatsCommitted(ctx, meant) {
		return meant, nil
	}
	node, written, err := h.store(ctx, meant, user, ask)
	if written {
		h.justWritten.Add(node.UID, node.ResourceVersion, secondCallWithin)
		log.FromContext(ctx).Info("delete converted", "node", node.Name, "phase", v1alpha1.PhaseOf(node), "reason", "request", "by", user)
	}
	return node, err
}

// followsOurWrite recognizes the second call for one delete, which the API server makes with the Node as it has just read it again.
func (h *Handler) followsOurWrite(node *corev1.Node) bool {
	remembered, _ := h.justWritten.Get(node.UID)
	h.justWritten.Remove(node.UID)
	written, _ := remembered.(string)
	order, err := resourceversion.CompareResourceVersion(node.ResourceVersion, written)
	return err == nil && order >= 0 && requested(node)
}

// repeatsCommitted spares a live read for each delete that Cluster API or a cloud controller repeats while the machine goes.
// If both copies are stale, the API server calls again with the Node as it is stored.
func (h *Handler) repeatsCommitted(ctx context.Context, node *corev1.Node) bool {
	var cached corev1.Node
	return v1alpha1.Committed(node) && requested(node) &&
		h.cached.Get(ctx, client.ObjectKeyFromObject(node), &cached) == nil && cached.ResourceVersion == node.ResourceVersion
}

// requested reports whether another delete would change nothing on the node.
func requested(node *corev1.Node) bool {
	changed, err := ask(node.DeepCopy(), v1alpha1.Request{})
	return !changed && err == nil
}

// noteWhoDeletes goes before a delete that is allowed, since the controller sees no user names. The
// deletionTimestamp is request enough, so a failure does not stop the delete. The exception is the delete of a
// machine that has taken over the Node, which only the note tells from the first.
func (h *Handler) noteWhoDeletes(ctx context.Context, meant *corev1.Node, user string) error {
	_, _, err := h.store(ctx, meant, user, note)
	if err == nil || v1alpha1.TakenOver(meant) {
		return err
	}
	log.FromContext(ctx).Error(err, "cannot record who deletes the node", "node", meant.Name, "by", user)
	return nil
}

// store works from the stored Node. The copy in the admission request can be stale, and is only
// trusted to say which Node is meant.
func (h *Handler) store(ctx context.Context, meant *corev1.Node, user string, change edit) (node *corev1.Node, written bool, err error) {
	if err := h.turns.Acquire(ctx, 1); err != nil {
		return nil, false, fmt.Errorf("too many deletes at once; try again: %w", err)
	}
	defer h.turns.Release(1)

	// The cache saves a read. A write proves its copy current, and nothing else that it says counts.
	if node, written, err := h.record(ctx, h.cached, meant, user, change); written {
		return node, true, err
	}
	err = retry.RetryOnConflict(conflictBackoff, func() (err error) {
		node, written, err = h.record(ctx, h.live, meant, user, change)
		return err
	})
	return node, written, err
}

// record reads the node, and writes the request unless that copy has one.
func (h *Handler) record(ctx context.Context, from client.Reader, meant *corev1.Node, user string, change edit) (node *corev1.Node, written bool, err error) {
	read := &corev1.Node{}
	if err := from.Get(ctx, client.ObjectKeyFromObject(meant), read); err != nil {
		return nil, false, err
	}
	if read.UID != meant.UID {
		return nil, false, apierrors.NewNotFound(corev1.Resource("nodes"), meant.Name)
	}
	node = read.DeepCopy()
	if _, err := v1alpha1.ReadRecords(node); errors.Is(err, v1alpha1.ErrForeignRecord) {
		v1alpha1.DiscardForeignRecords(node)
	}
	request := v1alpha1.Request{By: text.Clip(user, maxUserName), At: time.Now().UTC().Truncate(time.Millisecond), Machine: v1alpha1.MachineOf(node)}
	if changed, err := change(node, request); err != nil || !changed {
		return node, false, err
	}
	state, _ := v1alpha1.ReadState(read) // an unreadable record holds no request
	if apivalidation.ValidateAnnotationsSize(node.Annotations) != nil {
		switch node.Annotations = maps.Clone(read.Annotations); {
		case (state.Removal != nil || state.Request != nil) && changesRemoval(read, state):
			return nil, false, errAnnotationsFull // the controller would go by the record, whatever the labels say
		case !v1alpha1.PhaseOf(node).Leaving() && node.DeletionTimestamp == nil:
			// The controller would take the label off again, and each write makes the API server start the delete over.
			return read, false, nil
		}
		// The labels alone are a request too, and the controller then says that its own record does not fit.
		v1alpha1.SetMachineLabel(node)
	}
	// This write replaces the only trace of the earlier machine, so the controller would not see the takeover.
	if state.Removal == nil && v1alpha1.TakenOver(read) {
		delete(node.Annotations, v1alpha1.AnnotationDiscardLocalData)
	}
	if err := h.cached.Patch(ctx, node, client.MergeFromWithOptions(read, client.MergeFromWithOptimisticLock{})); err != nil {
		return nil, false, err
	}
	return node, true, nil
}

// ask puts the request on the node, unless one is there already. A removal that is under way keeps its phase.
func ask(node *corev1.Node, request v1alpha1.Request) (changed bool, err error) {
	state, unreadable := v1alpha1.ReadState(node)
	if !v1alpha1.PhaseOf(node).Leaving() {
		metav1.SetMetaDataLabel(&node.ObjectMeta, v1alpha1.LabelPhase, string(v1alpha1.PhaseTerminable))
	} else if !changesRemoval(node, state) && v1alpha1.ReasonOf(node) == v1alpha1.ReasonRequested {
		return false, nil
	}
	metav1.SetMetaDataLabel(&node.ObjectMeta, v1alpha1.LabelReason, string(v1alpha1.ReasonRequested))
	// A record that we cannot read is left alone; the controller says so on the node.
	if unreadable == nil {
		state.Request = &request
		err = v1alpha1.WriteState(node, state)
	}
	return true, err
}

// note records the request without the label, so that nothing starts if another webhook denies the delete.
func note(node *corev1.Node, request v1alpha1.Request) (changed bool, err error) {
	state, unreadable := v1alpha1.ReadState(node)
	// An older note is of a delete that was denied. Two deletes at once must not take turns to write.
	noted := state.Request != nil && (state.Request.By == request.By || request.At.Sub(state.Request.At) < time.Second)
	first := state.Removal == nil && node.DeletionTimestamp == nil && !noted
	if changed = unreadable == nil && (first || changesRemoval(node, state)); changed {
		state.Request = &request
		err = v1alpha1.WriteState(node, state)
	}
	return changed, err
}

// changesRemoval reports whether a delete means something to a node that is leaving: nobody had asked,
// or they had asked for another machine.
func changesRemoval(node *corev1.Node, state v1alpha1.State) bool {
	if state.Request != nil {
		return !state.Request.Machine.IsBehind(node)
	}
	if state.Removal == nil {
		return v1alpha1.ReasonOf(node) != v1alpha1.ReasonRequested || !v1alpha1.RequestedMachine(node).IsBehind(node)
	}
	return reasons.Of(state.Removal).Basis != reasons.OnRequest || state.Removal.TakenOver(node)
}
