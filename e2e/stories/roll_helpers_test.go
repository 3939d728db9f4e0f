package stories_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

const startUpTaint = "example.com/agent-starting"

func waitsForReplacement(waits bool) e2e.PolicyOption {
	return func(spec *v1alpha1.TerminationPolicySpec) { spec.WaitForReplacement = &waits }
}

func rollsByZone(spec *v1alpha1.TerminationPolicySpec) { spec.RollBy = corev1.LabelTopologyZone }

func zoned(zone string) e2e.NodeOption { return e2e.NodeLabel(corev1.LabelTopologyZone, zone) }

func joinsNotReady(node *corev1.Node) { node.Status.Conditions[0].Status = corev1.ConditionFalse }

func starting(node *corev1.Node) {
	node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: startUpTaint, Effect: corev1.TaintEffectNoSchedule})
}

func finishStarting(c *e2e.Cluster, node string) {
	e2e.Edit(c, e2e.NodeNamed(node), func(n *corev1.Node) {
		n.Spec.Taints = slices.DeleteFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.Key == startUpTaint })
	})
}

func policyOf(c *e2e.Cluster) *v1alpha1.TerminationPolicy {
	return &v1alpha1.TerminationPolicy{ObjectMeta: metav1.ObjectMeta{Name: c.Name}}
}

// awaitRoll waits until the status of the test's policy has these counts now.
func awaitRoll(c *e2e.Cluster, done, leaving, waiting, owed int32) (roll *v1alpha1.Roll) {
	want := [4]int32{done, leaving, waiting, owed}
	c.Poll(fmt.Sprintf("the roll's done, leaving, waiting and owed are %v", want), func() error {
		if roll = e2e.Get(c, policyOf(c)).Status.Roll; roll == nil || want != [4]int32{roll.Done, roll.Leaving, roll.Waiting, roll.Owed} {
			return fmt.Errorf("it is %+v", roll)
		}
		return nil
	})
	return roll
}

func requireNeverDrained(t *testing.T, c *e2e.Cluster, nodes ...string) {
	t.Helper()
	for _, node := range nodes {
		require.NotContains(t, c.Phases(node), v1alpha1.PhaseDraining, "node %s", node)
	}
}

// startRoll deletes three nodes one at a time, and returns when the first has gone and the others wait for its replacement.
func startRoll(c *e2e.Cluster) (first, second, third string) {
	first, second, third = c.Node(), c.Node(), c.Node()
	for _, node := range []string{first, second, third} {
		c.Delete(node)
	}
	c.AwaitGone(first)
	c.AwaitBlocked(second, v1alpha1.CauseReplacement, first, "no new node has joined")
	c.AwaitBlocked(third, v1alpha1.CauseReplacement, first, "no new node has joined")
	return first, second, third
}

// errorIf makes a condition fit [e2e.Cluster.Poll].
func errorIf(failed bool, why string) error {
	if failed {
		return errors.New(why)
	}
	return nil
}

func mergePatch(body string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(body)) }

func refuseStatusWrites(t *testing.T, c *e2e.Cluster) (allow func()) {
	t.Helper()
	return denyByPolicy(t, c, []string{"terminationpolicies/status"}, fmt.Sprintf("request.name == %q", c.Name), func() error {
		return c.Client.Status().Patch(t.Context(), policyOf(c), mergePatch("{}"), client.DryRunAll)
	})
}
