package webhook

import (
	"context"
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

const maxUserName = 256

var conflictBackoff = wait.Backoff{Steps: 10, Duration: 5 * time.Millisecond, Factor: 1.5, Jitter: 0.5}

// request makes sure that the node's removal is asked for, and returns the node as it then is.
//
// It works from the stored Node. The copy in the admission request can be stale, and is only
// trusted to say which Node is meant.
func (h *Handler) request(ctx context.Context, meant *corev1.Node, user string) (*corev1.Node, error) {
	var node *corev1.Node
	err := retry.RetryOnConflict(conflictBackoff, func() error {
		stored := &corev1.Node{}
		if err := h.Live.Get(ctx, client.ObjectKeyFromObject(meant), stored); err != nil {
			return err
		}
		if stored.UID != meant.UID {
			return apierrors.NewNotFound(corev1.Resource("nodes"), meant.Name)
		}
		node = stored.DeepCopy()
		changed, err := ask(node, v1alpha1.Request{By: text.Clip(user, maxUserName), At: time.Now().UTC().Truncate(time.Millisecond)})
		if err != nil || !changed {
			return err
		}
		if err := h.Cached.Patch(ctx, node, client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{})); err != nil {
			return err
		}
		log.FromContext(ctx).Info("delete converted", "node", node.Name, "phase", v1alpha1.PhaseOf(node), "reason", "request")
		return nil
	})
	return node, err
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
