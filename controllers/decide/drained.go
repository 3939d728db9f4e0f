package decide

import (
	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/provider"
	"github.com/sundown-dev/sundown/statemachine"
)

func (s *step) examineDrained() {
	s.keepWithdrawn()
	if s.commit != nil {
		s.terminate()
	} else if !s.held() {
		// Pods may have come while the node was held and unsealed.
		if s.confirmEmpty(); s.facts.Live == statemachine.FoundNothing {
			s.commitToTermination()
		}
	}
}

// held reports whether anything keeps an empty node from its commit. If so it lifts the seal, which
// would keep daemon pods off the node for as long.
func (s *step) held() bool {
	s.out.Blockers = append(s.out.Blockers, drain.HoldBlockers(s.view.Node, v1alpha1.PreTerminate)...)
	if until := s.state.Removal.LeftLoadBalancers.Add(s.settings().Drain.LoadBalancerDelay.Or(0)); !s.reached(until) {
		s.block(v1alpha1.CauseLoadBalancer, "load balancers have until "+drain.Clock(until)+" to stop using the node; wait, or lower drain.loadBalancerDelay")
	}
	if len(s.out.Blockers) == 0 {
		return false
	}
	v1alpha1.SetSealed(s.out.Node, false)
	return true
}

// commitToTermination only drafts the commit. The provider is called by a later step, which has read it back.
func (s *step) commitToTermination() {
	s.commit = &v1alpha1.Commit{At: s.stamp(), Provider: v1alpha1.ProviderNone, ProviderID: s.view.Node.Spec.ProviderID}
}

func (s *step) terminate() {
	v1alpha1.SetSealed(s.out.Node, true)
	if !s.lacks(NeedTermination, s.view.Machine == "") {
		s.facts.MachineGone = s.view.Machine == provider.Gone
	}
}
