package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

const bulkKey = "example.com/bulk"

// annotationsLeave fills a node's annotations until so many bytes are left.
func annotationsLeave(room int) e2e.NodeOption {
	return func(node *corev1.Node) {
		e2e.NodeAnnotation(bulkKey, "")(node)
		for key, value := range node.Annotations {
			room += len(key) + len(value)
		}
		node.Annotations[bulkKey] = strings.Repeat("x", apivalidation.TotalAnnotationSizeLimitB-room)
	}
}

// refuseNodeWrites has an admission policy refuse the updates of the node that match, one of which is the probe.
func refuseNodeWrites(t *testing.T, c *e2e.Cluster, node, match, probe string) *admissionv1.ValidatingAdmissionPolicyBinding {
	t.Helper()
	e2e.Create(c, &admissionv1.ValidatingAdmissionPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: c.Name},
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{
				ResourceNames: []string{node},
				RuleWithOperations: admissionv1.RuleWithOperations{
					Operations: []admissionv1.OperationType{admissionv1.Update},
					Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"nodes"}},
				},
			}}},
			Validations: []admissionv1.Validation{{Expression: "!(" + match + ")", Message: "change freeze"}},
		},
	})
	binding := e2e.Create(c, &admissionv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: metav1.ObjectMeta{Name: c.Name},
		Spec:       admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: c.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny}},
	})
	c.Poll("the API server enforces the policy", func() error {
		err := c.AsSundown().Patch(t.Context(), e2e.NodeNamed(node), client.RawPatch(types.MergePatchType, []byte(probe)), client.DryRunAll)
		if err == nil || !strings.Contains(err.Error(), "change freeze") {
			return fmt.Errorf("the probe's answer is %w", err)
		}
		return nil
	})
	return binding
}

func TestANodeWhoseAnnotationsAreFullSaysSoAndDelaysNoOther(t *testing.T) {
	t.Parallel()
	// There is room for nothing, for the request alone, and for the record until it tells of the cordon.
	for _, room := range []int{10, 300, 480} {
		t.Run(fmt.Sprint(room), func(t *testing.T) {
			c := e2e.New(t, pacedAt("1"))
			full, next := c.Node(), c.Node()
			e2e.Edit(c, e2e.NodeNamed(full), annotationsLeave(room))

			c.Delete(full)
			c.Delete(next)

			c.AwaitBlocked(full, v1alpha1.CauseState)
			c.AwaitEvent(full, "BlockedByState", "annotations", "256 KiB")
			c.AwaitGone(next)
			c.MustKubectl("annotate", "node", full, bulkKey+"-")
			c.AwaitGone(full)
		})
	}
}

func TestACordonThatIsRefusedIsReportedAndDelaysNoOther(t *testing.T) {
	c := e2e.New(t, pacedAt("1"))
	frozen, next := c.Node(), c.Node()
	freeze := refuseNodeWrites(t, c, frozen, "object.spec.?unschedulable.orValue(false)", `{"spec":{"unschedulable":true}}`)

	c.Delete(frozen)
	c.Delete(next)

	c.AwaitBlocked(frozen, v1alpha1.CauseAdmission, "change freeze")
	c.AwaitGone(next)
	require.NoError(t, c.Client.Delete(t.Context(), freeze))
	c.AwaitGone(frozen)
}

func TestANodeThatSundownCannotWriteAtAllGetsAnEventAndDelaysNoOther(t *testing.T) {
	c := e2e.New(t, pacedAt("1"))
	keeper, frozen, next := slotKeepers(c, 1)[0], c.Node(), c.Node()
	c.Delete(keeper)
	c.AwaitPhase(keeper, "drained")
	deleteAndQueue(c, frozen)
	deleteAndQueue(c, next)
	refuseNodeWrites(t, c, frozen, "request.userInfo.username.endsWith(':sundown')", `{"spec":{"unschedulable":true}}`)

	freeSlots(c, keeper)

	c.AwaitEvent(frozen, "BlockedByAdmission", "change freeze")
	c.AwaitGone(next)
}

func TestADrainSaysThatItsNodeIsNotReady(t *testing.T) {
	c := e2e.New(t)
	quiet, budgeted := c.Node(), c.Node()
	c.Pod(quiet, lingers)
	c.BlockedPod(budgeted)
	for _, node := range []string{quiet, budgeted} {
		awaitLostKubelet(t, c, node)
		c.Delete(node)
	}

	c.AwaitBlocked(quiet, v1alpha1.CauseEviction, "not Ready")
	c.AwaitBlocked(budgeted, v1alpha1.CauseDisruptionBudget, "not Ready")
	require.Contains(t, plugin(t, c, 0, "status", budgeted).Stdout, "not Ready")
	require.Contains(t, plugin(t, c, 0, "status", budgeted, "-o", "json").Stdout, `"notReady": true`)
}
