package evictor

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sundown-dev/sundown/drain"
)

// budgetTracker shares out one budget's disruptions among all the nodes that want them.
type budgetTracker struct {
	// requests sends the budget's evictions one at a time. Each updates the budget, and the API server
	// makes the loser of a conflict there sleep for half a second.
	requests gate
	// spent counts the evictions sent on the strength of one version of the budget.
	version string
	spent   int32
	nodes   sets.Set[string]
}

// spend books a move against its budget, if it has one. The caller holds e.mu.
func (e *Evictor) spend(node string, ration *drain.Ration) (l *budgetTracker, granted bool) {
	if ration == nil {
		return nil, true
	}
	if l = e.budgets[ration.UID]; l == nil {
		l = &budgetTracker{requests: newGate(1), nodes: sets.New[string]()}
		e.budgets[ration.UID] = l
	}
	l.nodes.Insert(node)
	if l.version != ration.ResourceVersion {
		l.version, l.spent = ration.ResourceVersion, 0
	}
	if ration.Strict && l.spent >= ration.Allowed {
		return l, false
	}
	l.spent++
	return l, true
}

// refund returns a disruption that a move did not use. No budget event will tell the other nodes
// of it, so this does. The caller holds e.mu.
func (e *Evictor) refund(l *budgetTracker, ration *drain.Ration) {
	if l == nil || l.version != ration.ResourceVersion {
		return
	}
	l.spent--
	for node := range l.nodes {
		e.Wake(node)
	}
}

var errBudgetSpent = errors.New("other evictions have used up its budget")

// spentSince reports whether the budget, read live, allows nothing any more. Each eviction makes a new
// version of its budget, and the cache cannot tell which of those already booked a version counts.
// If the read fails, the eviction itself will find out.
func (e *Evictor) spentSince(ctx context.Context, namespace, budget string) bool {
	// A list, since the watch needs that permission anyway.
	live, err := e.Client.PolicyV1().PodDisruptionBudgets(namespace).List(ctx, metav1.ListOptions{
		FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, budget).String(),
	})
	return err == nil && len(live.Items) == 1 && live.Items[0].Status.DisruptionsAllowed == 0
}
