package stories_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

const (
	imageLabel = "e2e.test/image"
	spotTaint  = "e2e.test/spot-interruption"
	deadlock   = "KernelDeadlock"
)

type triggerOption = func(*v1alpha1.Trigger)

// The triggers of these stories.
var (
	oldImageTrigger = v1alpha1.Trigger{Name: "old-image", Selector: new(v1alpha1.MatchLabels(map[string]string{imageLabel: "v1"}))}
	kernelTrigger   = v1alpha1.Trigger{Name: "kernel", Condition: &v1alpha1.TriggerCondition{Type: deadlock, Status: "True"}}
	deadTrigger     = v1alpha1.Trigger{Name: "dead", Condition: &v1alpha1.TriggerCondition{Type: "Ready", Status: "False"}}
	spotTrigger     = v1alpha1.Trigger{Name: "spot", Taint: spotTaint, Action: v1alpha1.TriggerDrain, Urgent: true}
)

var onOldImage = e2e.NodeLabel(imageLabel, "v1")

func onlyDrains(t *v1alpha1.Trigger) { t.Action = v1alpha1.TriggerDrain }

func matchedFor(d v1alpha1.Duration) triggerOption { return func(t *v1alpha1.Trigger) { t.For = d } }

func givesUpAfter(d v1alpha1.Duration) triggerOption {
	return func(t *v1alpha1.Trigger) { t.GiveUpAfter = d }
}

// withTrigger adds the trigger to the end of the list, or edits the one of its name.
func withTrigger(trigger v1alpha1.Trigger, opts ...triggerOption) e2e.PolicyOption {
	for _, opt := range opts {
		opt(&trigger)
	}
	return func(spec *v1alpha1.TerminationPolicySpec) {
		if i := slices.IndexFunc(spec.Triggers, func(t v1alpha1.Trigger) bool { return t.Name == trigger.Name }); i >= 0 {
			spec.Triggers[i] = trigger
		} else {
			spec.Triggers = append(spec.Triggers, trigger)
		}
	}
}

func toleratesUnhealthy(limit string) e2e.PolicyOption {
	return func(spec *v1alpha1.TerminationPolicySpec) { spec.MaxUnhealthy = new(intstr.Parse(limit)) }
}

func interrupted(node *corev1.Node) {
	node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: spotTaint, Value: "soon", Effect: corev1.TaintEffectNoSchedule})
}

func notInterrupted(node *corev1.Node) {
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == spotTaint })
}

// reportCondition writes it as node-problem-detector would.
func reportCondition(t *testing.T, c *e2e.Cluster, node, kind string, status corev1.ConditionStatus) {
	t.Helper()
	patch := fmt.Appendf(nil, `{"status":{"conditions":[{"type":%q,"status":%q,"lastTransitionTime":%q}]}}`, kind, status, metav1.Now().UTC().Format("2006-01-02T15:04:05Z"))
	require.NoError(t, c.Client.Status().Patch(t.Context(), e2e.NodeNamed(node), client.RawPatch(types.StrategicMergePatchType, patch)))
}

func awaitReason(c *e2e.Cluster, node string, phase v1alpha1.Phase, reason v1alpha1.Reason) *corev1.Node {
	return c.AwaitNode(node, fmt.Sprintf("is %s for the reason %s", phase, reason), func(n *corev1.Node) bool {
		return v1alpha1.PhaseOf(n) == phase && n.Labels[v1alpha1.LabelReason] == string(reason)
	})
}

// awaitHeldBack waits until a node that is in service says why its trigger does not start.
func awaitHeldBack(c *e2e.Cluster, node string, cause v1alpha1.Cause, details ...string) *corev1.Node {
	return c.AwaitNode(node, fmt.Sprintf("is in service, blocked by %s, mentioning %q", cause, details), func(n *corev1.Node) bool {
		return v1alpha1.PhaseOf(n) == v1alpha1.PhaseInService && isBlockedBy(n, cause, details...)
	})
}

// awaitUncordoned is for a node that may keep a record, such as that of a cooldown.
func awaitUncordoned(c *e2e.Cluster, node string) {
	c.AwaitNode(node, "is back in service", func(n *corev1.Node) bool {
		return v1alpha1.PhaseOf(n) == v1alpha1.PhaseInService && !n.Spec.Unschedulable
	})
}

func requireMachineUntouched(t *testing.T, c *e2e.Cluster, nodes ...string) {
	t.Helper()
	for _, node := range nodes {
		require.Empty(t, c.Machine(node).Log().Terminates(), "the machine of %s", node)
		require.False(t, v1alpha1.Committed(e2e.Get(c, e2e.NodeNamed(node))), node)
	}
}

func addNodes(c *e2e.Cluster, count int, opts ...e2e.NodeOption) (nodes []string) {
	for range count {
		nodes = append(nodes, c.Node(opts...))
	}
	return nodes
}

func awaitPolicyStatus(c *e2e.Cluster, step string, done func(v1alpha1.TerminationPolicyStatus) bool) (status v1alpha1.TerminationPolicyStatus) {
	c.Poll("the policy's status "+step, func() error {
		status = e2e.Get(c, policyOf(c)).Status
		return errorIf(!done(status), fmt.Sprintf("its triggers are %+v, and its brake %+v", status.Triggers, status.Brake))
	})
	return status
}
