package stories_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

type nodeCounts struct{ nodes, terminable, draining, drained, blocked int32 }

func awaitNodeCounts(c *e2e.Cluster, want nodeCounts) {
	policy := &v1alpha1.TerminationPolicy{ObjectMeta: metav1.ObjectMeta{Name: c.Name}}
	e2e.AwaitState(c, policy, fmt.Sprintf("counts %+v", want), func(p *v1alpha1.TerminationPolicy) bool {
		s := p.Status
		return nodeCounts{s.Nodes, s.Terminable, s.Draining, s.Drained, s.Blocked} == want
	})
}

func TestAPolicyCountsItsNodesByPhase(t *testing.T) {
	c := e2e.New(t)
	c.Node()
	terminable := c.Node(e2e.NodeAnnotation(string(v1alpha1.PreDrain)+"test", ""))
	drained := c.Node(e2e.NodeAnnotation(string(v1alpha1.PreTerminate)+"test", ""))
	draining := c.Node()
	pod := c.BlockedPod(draining)

	c.MustKubectl("label", "node", terminable, draining, drained, "sundown.dev/phase=terminable")
	awaitNodeCounts(c, nodeCounts{nodes: 4, terminable: 1, draining: 1, drained: 1, blocked: 3})

	header, row, _ := strings.Cut(c.MustKubectl("get", "terminationpolicy", c.Name, "-o", "wide"), "\n")
	names, cells := strings.Fields(header), strings.Fields(row)
	require.Len(t, cells, len(names))
	columns := map[string]string{}
	for i, name := range names {
		columns[name] = cells[i]
	}
	require.Subset(t, columns, map[string]string{
		"READY": "True", "ON-DELETE": "Convert", "NODES": "4", "UNDERUTILIZED": "0", "TERMINABLE": "1",
		"DRAINING": "1", "DRAINED": "1", "BLOCKED": "3", "PRIORITY": "0", "MAX-CONCURRENT": "100%",
	})

	c.MustKubectl("label", "node", terminable, drained, "sundown.dev/phase-")
	c.Unblock(pod)
	awaitNodeCounts(c, nodeCounts{nodes: 3})
}

func TestAPolicyIsNotReadyUntilAMistakeThatItsSchemaMissedIsMended(t *testing.T) {
	c := e2e.New(t)
	tooLong := strings.Repeat("a", 254) + "/pool"
	policy := c.Policy(c.Name+"-odd", func(spec *v1alpha1.TerminationPolicySpec) { spec.NodeSelector.MatchLabels[tooLong] = "a" })
	awaitReady := func(status metav1.ConditionStatus) *metav1.Condition {
		seen := e2e.AwaitState(c, policy, "has Ready "+string(status), func(p *v1alpha1.TerminationPolicy) bool {
			return p.Status.ObservedGeneration == p.Generation &&
				meta.IsStatusConditionPresentAndEqual(p.Status.Conditions, v1alpha1.ConditionReady, status)
		})
		return meta.FindStatusCondition(seen.Status.Conditions, v1alpha1.ConditionReady)
	}

	ready := awaitReady(metav1.ConditionFalse)
	require.Equal(t, "InvalidSelector", ready.Reason)
	require.Contains(t, ready.Message, "spec.nodeSelector")

	e2e.Edit(c, policy, func(p *v1alpha1.TerminationPolicy) { delete(p.Spec.NodeSelector.MatchLabels, tooLong) })
	require.Empty(t, awaitReady(metav1.ConditionTrue).Message)
}

func TestUnmanagedIsReadAsPeopleTypeIt(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	for _, typed := range [][2]string{{"true", "false"}, {"True", "No"}, {" yes ", "0"}, {`"true"`, "'false'"}, {"", "off"}, {"please", "FALSE"}} {
		e2e.Edit(c, e2e.NodeNamed(node), e2e.NodeAnnotation(v1alpha1.AnnotationUnmanaged, typed[0]))
		c.AwaitPolicy(node, "")
		e2e.Edit(c, e2e.NodeNamed(node), e2e.NodeAnnotation(v1alpha1.AnnotationUnmanaged, typed[1]))
		c.AwaitPolicy(node, c.Name)
	}
}

func TestOptingOutMidDrainCancelsAndSaysSo(t *testing.T) {
	c := e2e.New(t)
	node := c.Node()
	pod := c.BlockedPod(node)
	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget)

	c.MustKubectl("annotate", "node", node, "sundown.dev/unmanaged=true")

	c.AwaitPolicy(node, "")
	require.False(t, c.AwaitInService(node).Spec.Unschedulable)
	c.AwaitEvent(node, "Cancelled", "no policy manages the node")
	c.RequireUndisturbed(pod)
}

func TestANodeThatAnotherTerminatorOwnsIsLeftToIt(t *testing.T) {
	c := e2e.New(t)
	for _, finalizer := range []string{"karpenter.sh/termination", "node.machine.sapcloud.io/machine-controller"} {
		node := c.Node()
		e2e.Edit(c, e2e.NodeNamed(node), addsFinalizer(finalizer))
		c.AwaitPolicy(node, "")

		c.MustKubectl("delete", "node", node, "--wait=false")

		deleted := c.AwaitNode(node, "is being deleted", func(n *corev1.Node) bool { return n.DeletionTimestamp != nil })
		require.Equal(t, []string{finalizer}, deleted.Finalizers)
		require.Empty(t, c.Phases(node))
	}
}
