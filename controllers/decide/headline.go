package decide

import (
	"fmt"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/text"
	"github.com/sundown-dev/sundown/statemachine"
)

// headline tells people of a transition that has just been made.
func (s *step) headline(t *statemachine.Transition) Notice {
	say := func(reason Reason, message string) Notice { return Notice{Reason: reason, Message: text.Line(message)} }
	switch t.Event {
	case statemachine.Request:
		if by := s.state.Removal.By; by != "" {
			return say("Terminable", "removal requested by "+by)
		}
		return say("Terminable", "removal requested")
	case statemachine.Mark:
		usage := s.usage()
		if usage.Pods == 0 {
			return say("Underutilized", "the node is empty")
		}
		return say("Underutilized", fmt.Sprintf("%d%% of its %s is requested, which is below %d%%", usage.Percent, usage.Resource, s.underutilized().Threshold()))
	case statemachine.Expire:
		return say("Terminable", "automatic removal: the node has stayed underutilized, and the cluster can do without it")
	case statemachine.Cancel:
		if s.calledOff != "" {
			return say("Cancelled", "automatic removal cancelled: "+s.calledOff)
		}
		if s.startsOver {
			return say("Cancelled", "the earlier machine's removal has ended, and that of the machine that took over the Node begins")
		}
		if why := v1alpha1.WhyUnmanaged(s.view.Node); why != "" {
			return say("Cancelled", "removal cancelled, because no policy manages the node any more: "+why)
		}
		if s.view.Policy == nil {
			return say("Cancelled", "removal cancelled, because no policy manages the node any more")
		}
		return say("Cancelled", "removal cancelled; the node is back in service")
	case statemachine.Admit:
		message := fmt.Sprintf("cordoned, with %s to move", text.Count(s.plan(s.view.Snapshot).Left(), "pod"))
		if due := s.state.Removal.Due(); !due.IsZero() {
			message += "; the deadline is " + drain.Clock(due)
		}
		return say("Draining", message)
	case statemachine.Reopen:
		return say("Draining", "a pod has come since the node was drained")
	case statemachine.TakeOver:
		return say("Drained", "another machine has taken over the Node, which is therefore not deleted")
	case statemachine.Finish:
		return say("Drained", "no pod is left to wait for")
	case statemachine.Vanish:
		return say("Terminated", "the machine has gone already; deleting the Node")
	case statemachine.Terminate:
		if s.commit.Provider == v1alpha1.ProviderNone {
			return say("Terminated", "deleting the Node; the machine keeps running, since the provider is None")
		}
		return say("Terminated", "the machine is gone; deleting the Node")
	default:
		return say("InService", "no longer marked underutilized")
	}
}
