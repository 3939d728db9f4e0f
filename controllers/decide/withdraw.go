package decide

import (
	"fmt"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// withdraw takes the node out of service.
func (s *step) withdraw() {
	removal := s.state.Removal
	removal.Changed.WithdrawFromScheduling(s.out.Node)
	if removal.LeftLoadBalancers.IsZero() && s.loadBalancersNeedIt() {
		return
	}
	if removal.LeftLoadBalancers.IsZero() || v1alpha1.InLoadBalancers(s.out.Node) {
		removal.LeftLoadBalancers = s.stamp()
	}
	removal.Changed.WithdrawFromLoadBalancers(s.out.Node)
}

// loadBalancersNeedIt reports whether external traffic reaches a pod through this node alone. A pod
// that stays is never told to stop, so it is served until the others have gone.
func (s *step) loadBalancersNeedIt() bool {
	return s.view.ServesLocalTraffic && v1alpha1.InLoadBalancers(s.out.Node) && s.plan(s.view.Snapshot).Left() > 0
}

// keepWithdrawn puts back what someone has taken off a node that is still leaving.
func (s *step) keepWithdrawn() {
	if node := s.view.Node; !node.Spec.Unschedulable {
		s.notify(ReasonCordonedAgain, fmt.Sprintf("uncordoning does not cancel a removal; to cancel: kubectl label node %s %s-", node.Name, v1alpha1.LabelPhase))
	}
	s.withdraw()
}
