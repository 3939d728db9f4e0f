package plugin

import (
	"context"
	"fmt"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/text"
)

// policyProblems names the policies that are not Ready.
func (c *cluster) policyProblems(ctx context.Context) []string {
	var policies v1alpha1.TerminationPolicyList
	if err := c.List(ctx, &policies); err != nil {
		return []string{text.Line("cannot tell whether the policies are Ready: " + err.Error())}
	}
	var problems []string
	for i := range policies.Items {
		if ready := policies.Items[i].NotReady(); ready != nil {
			problems = append(problems, text.Line(fmt.Sprintf("policy %s is not Ready: %s", policies.Items[i].Name, ready.Message)))
		}
	}
	return problems
}
