package decide

import "github.com/sundown-dev/sundown/statemachine"

// lastPodsGone is the last wait before the commit, and is spent sealed.
func (s *step) lastPodsGone() bool {
	// Pods may have come while the node was held and unsealed.
	s.confirmEmpty()
	return s.facts.Live == statemachine.FoundNothing
}
