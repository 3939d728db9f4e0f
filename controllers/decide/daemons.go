package decide

import (
	"fmt"
	"time"

	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/statemachine"
)

// lastPodsGone is the last wait before the commit, and is spent sealed.
func (s *step) lastPodsGone() bool {
	// Pods may have come while the node was held and unsealed.
	s.confirmEmpty()
	return s.facts.Live == statemachine.FoundNothing && s.stopDaemonPods()
}

// stopDaemonPods stops those that are to be stopped last, and reports whether they have gone.
func (s *step) stopDaemonPods() bool {
	if s.lacksSnapshot() {
		return false
	}
	// The cache may not have a pod that came back just before the seal.
	snapshot := *s.view.Snapshot
	snapshot.Pods = s.view.Live.Pods
	plan := s.plan(&snapshot)
	daemons := plan.Daemons(s.view.SealHoldsAt)
	if len(daemons.Pods) > 0 && s.state.Removal.Refusals > 0 {
		// Each refusal lifts the seal, so the pods would be stopped and put back for as long as the provider refuses.
		s.warnNotStoppedAgain(daemons)
		return true
	}
	s.warn(daemons.Warnings...)

	// The other daemon pods wait for these pods' volumes to detach, since the CSI node plugin is among them.
	if daemons.WaitsForVolumeUser() {
		s.state.Removal.VolumesSince = time.Time{}
	} else if !s.volumesGone(plan) {
		return false
	}
	if daemons.Left() == 0 {
		return true
	}
	s.movePods(daemons)
	s.blockIfNotReady()
	return false
}

func (s *step) warnNotStoppedAgain(daemons drain.Plan) {
	for i := range daemons.Pods {
		s.warn(fmt.Sprintf("pod %s: it came back after the provider refused, and is not stopped again", &daemons.Pods[i]))
	}
}
