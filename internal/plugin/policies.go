package plugin

import (
	"context"
	"fmt"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/text"
)

// policyStatus returns the policies' rolls, and names those that are not Ready or have their brake on.
func (c *cluster) policyStatus(ctx context.Context) (rolls []rollStatus, problems []string) {
	var policies v1alpha1.TerminationPolicyList
	if err := c.List(ctx, &policies); err != nil {
		return nil, []string{text.Line("cannot tell whether the policies are Ready: " + err.Error())}
	}
	for i := range policies.Items {
		if ready := policies.Items[i].NotReady(); ready != nil {
			problems = append(problems, text.Line(fmt.Sprintf("policy %s is not Ready: %s", policies.Items[i].Name, ready.Message)))
		}
		if brake := policies.Items[i].Status.Brake; brake != nil {
			problems = append(problems, describeBrake(policies.Items[i].Name, brake))
		}
	}
	return rollsOf(policies.Items), problems
}

func describeBrake(policy string, brake *v1alpha1.Brake) string {
	if brake.Until != nil {
		return fmt.Sprintf("policy %s had too many unhealthy nodes, so no trigger or scale-down starts until %s, unless it is urgent", policy, drain.Clock(brake.Until.Time))
	}
	return fmt.Sprintf("policy %s has %s and maxUnhealthy allows %d, so no trigger or scale-down starts, unless it is urgent",
		policy, text.Count(int(brake.Unhealthy), "unhealthy node"), brake.Allowed)
}
