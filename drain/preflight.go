package drain

import (
	"slices"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// Preflight returns what keeps a removal in terminable, before anything is disturbed, given the node's local data.
// The controller waits for these, and the webhook's preview and `kubectl sundown plan` report them.
func (p Plan) Preflight(localData []Blocker) []Blocker {
	return slices.Concat(HoldBlockers(p.snapshot.Node, v1alpha1.PreDrain), p.Successor(), localData)
}

// WaitsForRoom reports whether a request's preflight also has to check that the node's pods fit elsewhere.
func (p Plan) WaitsForRoom(settings v1alpha1.Settings) bool {
	return settings.WaitForRoom && p.Left() > 0 && !v1alpha1.Urgent(p.snapshot.Node)
}
