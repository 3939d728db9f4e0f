package termination

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/placeholder"
)

// gatherPlaceholders makes one look at a node of the binding of all its placeholders.
const gatherPlaceholders = 50 * time.Millisecond

// wakeRolled queues the nodes whose entries in a roll have come or changed.
func wakeRolled(q queue, before, after *v1alpha1.Roll) {
	if after == nil {
		return
	}
	earlier := map[types.UID]*v1alpha1.RolledNode{}
	if before != nil {
		for i := range before.Nodes {
			earlier[before.Nodes[i].UID] = &before.Nodes[i]
		}
	}
	for i := range after.Nodes {
		entry := &after.Nodes[i]
		if last := earlier[entry.UID]; last == nil || !last.DrainStarted.Equal(&entry.DrainStarted) || last.NeedsReplacement != entry.NeedsReplacement {
			q.Add(requestFor(entry.Name))
		}
	}
}

// wakeDisplacedFrom queues the nodes that have a placeholder on this one, if its room may no longer be of use.
func (r *reconciler) wakeDisplacedFrom(ctx context.Context, c change[*corev1.Node], q queue) error {
	if c.kind == created || (c.kind == updated && v1alpha1.NodeReady(c.previous) == v1alpha1.NodeReady(c.object) &&
		v1alpha1.PhaseOf(c.previous) == v1alpha1.PhaseOf(c.object) && equality.Semantic.DeepEqual(c.previous.Spec, c.object.Spec)) {
		return nil
	}
	pods, err := drain.PodsOn(ctx, r.cached, c.object.Name)
	for i := range pods {
		if node := placeholder.NodeOf(&pods[i]); node != "" {
			q.Add(requestFor(node))
		}
	}
	return err
}
