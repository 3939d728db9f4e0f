package webhook

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/text"
)

const (
	maxUserName = 256
	// parallelRequests keeps two replicas, and the leader's drains, within the 300 calls that the API server
	// queues for one service account. Each call beyond that is refused and waits a second, the lease's too.
	parallelRequests = 112
)

var conflictBackoff = wait.Backoff{Steps: 10, Duration: 5 * time.Millisecond, Factor: 1.5, Jitter: 0.5}

// request makes sure that the node's removal is asked for, and returns the node as it then is.
//
// It works from the stored Node. The copy in the admission request can be stale, and is only
// trusted to say which Node is meant.
func (h *Handler) request(ctx context.Context, meant *corev1.Node, user string) (node *corev1.Node, err error) {
	if err := h.turns.Acquire(ctx, 1); err != nil {
		return nil, fmt.Errorf("too many deletes at once; try again: %w", err)
	}
	defer h.turns.Release(1)

	// The cache saves a read. A write proves its copy current, and nothing else that it says counts.
	if node, written, err := h.record(ctx, h.cached, meant, user); written {
		return node, err
	}
	err = retry.RetryOnConflict(conflictBackoff, func() (err error) {
		node, _, err = h.record(ctx, h.live, meant, user)
		return err
	})
	return node, err
}

// record reads the node, and writes the request unless that copy has one.
func (h *Handler) record(ctx context.Context, from client.Reader, meant *corev1.Node, user string) (node *corev1.Node, written bool, err error) {
	read := &corev1.Node{}
	if err := from.Get(ctx, client.ObjectKeyFromObject(meant), read); err != nil {
		return nil, false, err
	}
	if read.UID != meant.UID {
		return nil, false, apierrors.NewNotFound(corev1.Resource("nodes"), meant.Name)
	}
	node = read.DeepCopy()
	changed, err := ask(node, v1alpha1.Request{By: text.Clip(user, maxUserName), At: time.Now().UTC().Truncate(time.Millisecond)})
	if err != nil || !changed {
		return node, false, err
	}
	if err := h.cached.Patch(ctx, node, client.MergeFromWithOptions(read, client.MergeFromWithOptimisticLock{})); err != nil {
		return nil, false, err
	}
	log.FromContext(ctx).Info("delete converted", "node", node.Name, "phase", v1alpha1.PhaseOf(node), "reason", "request")
	return node, true, nil
}

// ask puts the request on the node, unless one is there already. An automatic removal keeps its phase.
func ask(node *corev1.Node, request v1alpha1.Request) (changed bool, err error) {
	state, unreadable := v1alpha1.ReadState(node)
	if !v1alpha1.PhaseOf(node).Leaving() {
		metav1.SetMetaDataLabel(&node.ObjectMeta, v1alpha1.LabelPhase, string(v1alpha1.PhaseTerminable))
	} else if state.Removal == nil || !state.Removal.Automatic || state.Request != nil {
		return false, nil
	}
	// A record that we cannot read is left alone; the controller says so on the node.
	if unreadable == nil {
		state.Request = &request
		err = v1alpha1.WriteState(node, state)
	}
	return true, err
}
