package stories_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/e2e"
)

// denyByPolicy has the API server refuse the requests for these resources that match a CEL expression. It returns
// once the probe, a dry run of such a request, is refused.
func denyByPolicy(t *testing.T, c *e2e.Cluster, resources []string, match string, probe func() error) (lift func()) {
	t.Helper()
	e2e.Create(c, &admissionv1.ValidatingAdmissionPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: c.Name},
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			// It sees the requests of other tests too, which an error in the expression must not fail.
			FailurePolicy: new(admissionv1.Ignore),
			MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{
				RuleWithOperations: admissionv1.RuleWithOperations{
					Operations: []admissionv1.OperationType{admissionv1.OperationAll},
					Rule:       admissionv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: resources},
				},
			}}},
			Validations: []admissionv1.Validation{{Expression: "!(" + match + ")", Message: "denied by the test"}},
		},
	})
	binding := e2e.Create(c, &admissionv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: metav1.ObjectMeta{Name: c.Name},
		Spec:       admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: c.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny}},
	})
	c.Poll("the API server enforces the policy", func() error {
		if err := probe(); err == nil || !strings.Contains(err.Error(), "denied by the test") {
			return errors.Join(errors.New("it did not refuse the probe"), err)
		}
		return nil
	})
	return func() { require.NoError(t, c.Client.Delete(t.Context(), binding)) }
}
