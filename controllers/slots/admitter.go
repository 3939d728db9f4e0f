package slots

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/internal/limiter"
)

// Admitter hands out slots. It is safe for concurrent use.
type Admitter struct{ limiter *limiter.Limiter }

// New returns an Admitter that knows of no node. It calls wake for a node that may have a slot now.
func New(live client.Reader, wake func(node string)) *Admitter {
	return &Admitter{limiter.New(live, wake)}
}

// Observe takes note of a node. One that is no newer than the last is ignored.
func (a *Admitter) Observe(node *corev1.Node) {
	cause := v1alpha1.BlockedBy(node)
	queued := cause == v1alpha1.CauseConcurrency
	a.limiter.Report(node, limiter.Status{Blocked: cause != "" && !queued, Waiting: queued})
}

// Forget takes note that a node is gone.
func (a *Admitter) Forget(node string) { a.limiter.Forget(node) }

// Turn reports whether a slot is free for the node, and takes none.
func (a *Admitter) Turn(node *corev1.Node, settings v1alpha1.Settings) bool {
	a.Observe(node)
	return a.limiter.SlotIsFree(node, settings)
}

// Claim takes a slot, if one is free for the node, for a write that carries this resourceVersion of it.
func (a *Admitter) Claim(ctx context.Context, node *corev1.Node, settings v1alpha1.Settings) (bool, error) {
	a.Observe(node)
	return a.limiter.ClaimSlot(ctx, node, settings)
}

// ClaimSeal reports whether a write that carries this resourceVersion of the node may seal it.
func (a *Admitter) ClaimSeal(node *corev1.Node, limit int) bool {
	a.Observe(node)
	return a.limiter.ClaimSeal(node, limit)
}
