package decide

import (
	"slices"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
)

// examineTerminable runs the preflight: whatever would stop the removal later should stop it now,
// before anything is disturbed.
func (s *step) examineTerminable() {
	if s.lacksSnapshot() {
		return
	}
	s.out.Blockers = slices.Concat(drain.HoldBlockers(s.view.Node, v1alpha1.PreDrain), s.plan(s.view.Snapshot).Successor())
	s.facts.PreflightPassed, s.facts.HasSlot = len(s.out.Blockers) == 0, true
}
