package decide

import (
	"fmt"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
)

func (s *step) examineDrained() {
	s.keepWithdrawn()
	if s.commit != nil {
		s.terminate()
		return
	}
	// A machine that has gone leaves nothing for a hold, or for its data, to wait for.
	if s.lookForGone(); s.facts.MachineGone || !s.held() {
		s.commitToTermination()
		s.facts.Committed = s.facts.MachineGone
	}
}

// held reports whether anything keeps an empty node from its commit. If that is more than a moment it
// lifts the seal, which would keep daemon pods off the node for as long.
func (s *step) held() bool {
	removal := s.state.Removal
	s.out.Blockers = append(drain.HoldBlockers(s.view.Node, v1alpha1.PreTerminate), s.localData()...)
	if until := removal.LeftLoadBalancers.Add(s.settings().Drain.LoadBalancerDelay.Or(0)); !s.reached(until) {
		s.block(v1alpha1.CauseLoadBalancer, "load balancers have until "+drain.Clock(until)+" to stop using the node; wait, or lower drain.loadBalancerDelay")
	}
	if refused := removal.Refused; !s.reached(refused.RetryAt) {
		s.block(v1alpha1.CauseProvider, fmt.Sprintf("the provider refused, and is asked again at %s; mend that, or cancel the removal: %s",
			drain.Clock(refused.RetryAt), refused.Message))
	}
	// The policy may have changed since the preflight, and a commit has to name a machine that was found.
	passed := len(s.out.Blockers) == 0 && s.out.Need == NeedNothing && s.pass(s.providerChecks())
	if len(s.out.Blockers) > 0 {
		v1alpha1.SetSealed(s.out.Node, false)
	}
	return !passed || !s.lastPodsGone()
}
