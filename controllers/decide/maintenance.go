package decide

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/reasons"
	"github.com/sundown-dev/sundown/internal/text"
	"github.com/sundown-dev/sundown/statemachine"
)

// This file has maintenance, and the end of every removal that terminates nothing.

func (in input) maintenanceWanted() bool {
	_, wanted := v1alpha1.MaintenanceOf(in.Node)
	return wanted && in.Policy != nil
}

func (in input) describeMaintenance() string {
	if why, _ := v1alpha1.MaintenanceOf(in.Node); why != "" {
		return fmt.Sprintf("maintenance requested: %.200q", why)
	}
	return "maintenance requested"
}

func startMaintenance(in input) outcome {
	switch {
	case in.maintenanceWanted():
		return propose(statemachine.Maintain, statemachine.Facts{MaintenanceWanted: true},
			begin(in.newRequest(), reasons.Maintenance), noteUrgency, noteDeadline, emit("Terminable", in.describeMaintenance()))
	case in.Policy != nil && metav1.HasLabel(in.Node.ObjectMeta, v1alpha1.AnnotationMaintenance):
		return notify(ReasonUnreadable, fmt.Sprintf("the node's label %s is ignored: it is read only as an annotation", v1alpha1.AnnotationMaintenance))
	}
	return outcome{}
}

func cancelIfMaintenanceEnded(in input) outcome {
	if in.maintenanceWanted() {
		return outcome{}
	}
	return all(wait(), cancel(in, "maintenance has ended; the node is back in service"))
}

// waitForLoadBalancersIfKept comes before drained for such a node, since that is the signal to restart it.
func waitForLoadBalancersIfKept(in input) outcome {
	if in.reason().Terminates {
		return outcome{}
	}
	return unsealIfBlocked(waitForLoadBalancers(in))
}

func noteBootID(d *draft) {
	d.state.Removal.BootID = fmt.Sprintf("%.128s", d.next.Status.NodeInfo.BootID)
}

// stayDrained lifts the seal, so that daemon pods can start after a reboot. Pods that come despite the cordon are
// left: a debugging pod is meant to be there, and one that tolerates the cordon would only come back.
func stayDrained(in input) outcome {
	if in.reason().Terminates {
		return outcome{}
	}
	return all(wait(), edit(unseal), waitForLoadBalancers(in), in.withPlan(func(plan drain.Plan) outcome {
		var arrived []string
		for i := range plan.Pods {
			if pod := &plan.Pods[i]; pod.Holds() && pod.Treatment != drain.Terminating {
				arrived = append(arrived, pod.String())
			}
		}
		if len(arrived) == 0 || v1alpha1.Sealed(in.Node) {
			return outcome{}
		}
		return notify(ReasonCaution, "pod "+text.List(arrived, 3)+" came despite the cordon, after the drain, and is not evicted")
	}))
}
