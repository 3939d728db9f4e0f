package decide

import (
	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/provider"
	"github.com/sundown-dev/sundown/statemachine"
)

func (s *step) examineDrained() {
	s.state.Removal.Changed.Withdraw(s.out.Node)
	if s.commit == nil {
		if s.confirmEmpty(); s.facts.Live == statemachine.FoundNothing {
			s.commitToTermination()
		}
		return
	}
	v1alpha1.SetSealed(s.out.Node, true)
	if !s.lacks(NeedTermination, s.view.Machine == "") {
		s.facts.MachineGone = s.view.Machine == provider.Gone
	}
}

// commitToTermination only drafts the commit. The provider is called by a later step, which has read it back.
func (s *step) commitToTermination() {
	if s.commit == nil {
		s.commit = &v1alpha1.Commit{At: s.stamp(), Provider: v1alpha1.ProviderNone, ProviderID: s.view.Node.Spec.ProviderID}
	}
}
