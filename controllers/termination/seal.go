package termination

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// A decision says only whether a node is sealed. This file chooses how: by the SealList or, failing that, by its label.

// unlistGoneAfter lets the names of Nodes that go together leave the list in one write.
const unlistGoneAfter = time.Second

func sealListed(node *corev1.Node) bool {
	return metav1.HasLabel(node.ObjectMeta, v1alpha1.LabelSealListed)
}

// sealInForce is false of a node whose label says that it is in the list, when it is not.
func (r *reconciler) sealInForce(node *corev1.Node) bool {
	return v1alpha1.Sealed(node) && (!sealListed(node) || r.seals.Entry(node.Name) == node.UID)
}

// syncSeal comes before the write of wanted, so that no label says more than the list does. It returns when to look again.
func (r *reconciler) syncSeal(ctx context.Context, node, wanted *corev1.Node, state *nodeState) (time.Time, error) {
	if !v1alpha1.Sealed(wanted) || r.seals == nil {
		delete(wanted.Labels, v1alpha1.LabelSealListed)
		state.listedAt = time.Time{}
		return time.Time{}, r.seals.Remove(ctx, node.Name)
	}
	retryAt, err := r.seals.Add(ctx, node.Name, node.UID)
	if err != nil {
		delete(wanted.Labels, v1alpha1.LabelSealListed)
		if state.listedAt = (time.Time{}); sealListed(node) {
			state.sealHoldsAt = time.Time{}
		}
		return retryAt, nil //nolint:nilerr // the label seals it meanwhile, and the list has logged why
	}
	state.listedAt = cmp.Or(state.listedAt, time.Now())
	switch settled := state.listedAt.Add(r.Settle); {
	case sealListed(node) && state.sealHoldsAt.IsZero():
		return time.Now().Add(time.Millisecond), nil // it is back in the list, and no event starts the wait for that
	case sealListed(node) || !v1alpha1.Sealed(node):
	case time.Now().Before(state.sealHoldsAt):
		state.sealHoldsAt = time.Time{} // nothing relies on the label yet, so the wait starts again
	case time.Now().Before(settled):
		return settled, nil // the label has to last until the list has settled
	}
	wanted.Labels[v1alpha1.LabelSealListed] = "true"
	return time.Time{}, nil
}

func (r *reconciler) sealListChanged(_ context.Context, c change[*v1alpha1.SealList], q queue) error {
	for _, node := range r.seals.Observe(c.object, c.kind == deleted) {
		q.Add(requestFor(node))
	}
	return nil
}
