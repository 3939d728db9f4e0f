package termination

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/decide"
	"github.com/sundown-dev/sundown/drain"
)

var errWriteDropped = errors.New("the API server accepts the write and stores none of it, which a mutating webhook can cause")

// persists reports whether a failure should be shown on the node: the API server has turned down this version
// of the node before, and that version is still the stored one. A webhook can refuse with a conflict too.
func (r *reconciler) persists(ctx context.Context, node *corev1.Node, state *nodeState, err error) bool {
	var status apierrors.APIStatus
	if !errors.As(err, &status) && !errors.Is(err, errWriteDropped) {
		return false
	}
	again := state.failed == node.ResourceVersion || annotationsAreFull(err) // which is not tried again
	state.failed = node.ResourceVersion
	return again && (!apierrors.IsConflict(err) || !r.outdated(ctx, node))
}

// reportFailure says why the node cannot go on, in the least that the API server will store, and lets
// the nodes behind it go first.
func (r *reconciler) reportFailure(ctx context.Context, node *corev1.Node, state *nodeState, wanted *corev1.Node, err error) {
	r.limiter.Revoke(node)
	blocker := failureBlocker(err)
	if v1alpha1.TakenOver(node) {
		blocker = drain.Block(blocker.Cause, "another machine has taken over the Node, and "+blocker.Message)
	}
	if state.firstTime(blocker.Message) {
		log.FromContext(ctx).Info("blocked", "phase", v1alpha1.PhaseOf(node).Describe(), "reason", blocker.Cause, "detail", []string{blocker.Message})
		r.event(node, corev1.EventTypeWarning, "BlockedBy"+string(blocker.Cause), "write", blocker.Message)
	}
	marked := decide.OnlyBlocked(node, blocker)
	// Without this label a delete would not even reach the webhook.
	if wanted != nil && metav1.HasLabel(wanted.ObjectMeta, v1alpha1.LabelPolicy) {
		metav1.SetMetaDataLabel(&marked.ObjectMeta, v1alpha1.LabelPolicy, wanted.Labels[v1alpha1.LabelPolicy])
	}
	if wanted != nil && v1alpha1.PhaseOf(wanted) == v1alpha1.PhaseTerminable && v1alpha1.ReasonOf(wanted) == v1alpha1.ReasonRequested &&
		!metav1.HasLabel(node.ObjectMeta, v1alpha1.LabelMachine) && annotationsAreFull(err) {
		v1alpha1.SetMachineLabel(marked)
	}
	if _, err := r.write(ctx, node, marked, state); err != nil {
		log.FromContext(ctx).V(1).Info("cannot show the blocker on the node either", "problem", err)
	}
}

func failureBlocker(err error) drain.Blocker {
	if annotationsAreFull(err) {
		return drain.Block(v1alpha1.CauseState,
			"the Node's annotations are too near the limit of 256 KiB for Sundown's record to fit; remove or shorten some of them")
	}
	return drain.Block(v1alpha1.CauseAdmission,
		"the API server refuses a request that Sundown needs, which is being tried again; allow it for Sundown's service account: "+err.Error())
}

func annotationsAreFull(err error) bool {
	cause, found := apierrors.StatusCause(err, metav1.CauseTypeTooLong)
	return found && cause.Field == "metadata.annotations"
}

// outdated reports whether a newer version of the node is known to be stored.
func (r *reconciler) outdated(ctx context.Context, node *corev1.Node) bool {
	var live corev1.Node
	return r.live.Get(ctx, client.ObjectKeyFromObject(node), &live) == nil && live.ResourceVersion != node.ResourceVersion
}
