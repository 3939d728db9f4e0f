package plugin

import (
	"context"
	"fmt"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/text"
)

// policyStatus returns the policies' rolls, and names those that are not Ready.
func (c *cluster) policyStatus(ctx context.Context) (rolls []rollStatus, problems []string) {
	var policies v1alpha1.TerminationPolicyList
	if err := c.List(ctx, &policies); err != nil {
		return nil, []string{text.Line("cannot tell whether the policies are Ready: " + err.Error())}
	}
	for i := range policies.Items {
		if ready := policies.Items[i].NotReady(); ready != nil {
			problems = append(problems, text.Line(fmt.Sprintf("policy %s is not Ready: %s", policies.Items[i].Name, ready.Message)))
		}
	}
	return rollsOf(policies.Items), problems
}
