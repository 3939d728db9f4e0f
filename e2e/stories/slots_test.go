package stories_test

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

func pacedAt(limit string) e2e.PolicyOption {
	return func(spec *v1alpha1.TerminationPolicySpec) { spec.MaxConcurrent = new(intstr.Parse(limit)) }
}

// slotKeepers adds nodes that, once they have a slot, keep it until freeSlots.
func slotKeepers(c *e2e.Cluster, count int) []string {
	nodes := make([]string, count)
	for i := range nodes {
		nodes[i] = c.Node(e2e.NodeAnnotation(logsHold, ""))
	}
	return nodes
}

func freeSlots(c *e2e.Cluster, nodes ...string) {
	c.MustKubectl(slices.Concat([]string{"annotate", "node"}, nodes, []string{logsHold + "-"})...)
}

func deleteAndQueue(c *e2e.Cluster, node string) *corev1.Node {
	c.Delete(node)
	return c.AwaitBlocked(node, v1alpha1.CauseConcurrency)
}

// mostAtOnce replays the nodes' events in the order that they were stored, and returns the most slots ever in use.
func mostAtOnce(t *testing.T, c *e2e.Cluster, nodes []string) int {
	t.Helper()
	var events []e2e.Event[*corev1.Node]
	for _, node := range nodes {
		events = append(events, e2e.History(c, e2e.NodeNamed(node))...)
	}
	revision := func(e e2e.Event[*corev1.Node]) uint64 {
		n, err := strconv.ParseUint(e.Object.ResourceVersion, 10, 64)
		require.NoError(t, err)
		return n
	}
	slices.SortStableFunc(events, func(a, b e2e.Event[*corev1.Node]) int { return cmp.Compare(revision(a), revision(b)) })
	most, active := 0, sets.New[string]()
	for _, e := range events {
		active.Delete(e.Object.Name)
		if phase := v1alpha1.PhaseOf(e.Object); !e.Gone && (phase == "draining" || phase == "drained") {
			most = max(most, active.Insert(e.Object.Name).Len())
		}
	}
	return most
}

func TestFiftyNodesDeletedAtOnceLeaveThreeAtATime(t *testing.T) {
	c := e2e.New(t, pacedAt("3"))
	nodes := slotKeepers(c, 50)

	require.Contains(t, c.Kubectl("delete", "nodes", "-l", c.Selector()).Stderr, e2e.TerminationStarted)
	for _, node := range nodes {
		c.AwaitNode(node, "waits", func(n *corev1.Node) bool { return v1alpha1.BlockedBy(n) != "" })
	}
	freeSlots(c, nodes...)

	c.AwaitGone(nodes...)
	require.Equal(t, 3, mostAtOnce(t, c, nodes))
}

func TestTheOldestRequestGetsTheNextSlot(t *testing.T) {
	c := e2e.New(t, pacedAt("1"))
	holder := slotKeepers(c, 1)[0]
	third, first, second := c.Node(), c.Node(), c.Node()
	c.Delete(holder)
	c.AwaitPhase(holder, "drained")
	for _, node := range []string{first, second, third} {
		deleteAndQueue(c, node)
	}

	freeSlots(c, holder)

	c.RequireOrder(c.AwaitPhase(first, "draining"), c.AwaitPhase(second, "draining"), c.AwaitPhase(third, "draining"))
}

func TestAPercentageOfNodesIsRoundedUp(t *testing.T) {
	c := e2e.New(t, pacedAt("26%"))
	nodes := slotKeepers(c, 4)

	for _, node := range nodes[:2] {
		c.Delete(node)
		c.AwaitPhase(node, "drained")
	}
	deleteAndQueue(c, nodes[2])

	require.Equal(t, 2, mostAtOnce(t, c, nodes))
}

func TestALimitOfZeroStopsARollAndRaisingItResumes(t *testing.T) {
	c := e2e.New(t, pacedAt("1"))
	started, next := slotKeepers(c, 1)[0], c.Node()
	c.Delete(started)
	c.AwaitPhase(started, "drained")
	deleteAndQueue(c, next)

	c.EditPolicy(pacedAt("0"))
	c.AwaitBlocked(next, v1alpha1.CauseConcurrency, "maxConcurrent: 0")
	freeSlots(c, started)
	c.AwaitGone(started)
	deleteAndQueue(c, c.Node()) // time enough for the freed slot to be handed on, if it were
	require.Equal(t, []v1alpha1.Phase{"terminable"}, c.Phases(next))

	c.EditPolicy(pacedAt("1"))
	c.AwaitGone(next)
}

func TestAnUrgentNodeNeedsNoSlot(t *testing.T) {
	c := e2e.New(t, pacedAt("0"))
	older, urgent := c.Node(), c.Node()
	deleteAndQueue(c, older)
	detail := deleteAndQueue(c, urgent).Annotations[v1alpha1.AnnotationDetail]
	require.Contains(t, detail, fmt.Sprintf("kubectl annotate node %s %s=true", urgent, v1alpha1.AnnotationUrgent))

	c.MustKubectl("annotate", "node", urgent, v1alpha1.AnnotationUrgent+"=true")

	c.AwaitGone(urgent)
	require.Equal(t, []v1alpha1.Phase{"terminable"}, c.Phases(older))
}

func TestAWaitingNodeIsTaintedButNotCordoned(t *testing.T) {
	c := e2e.New(t, pacedAt("0"))
	node := c.Node()
	taint := corev1.Taint{Key: v1alpha1.TaintTerminable, Effect: corev1.TaintEffectPreferNoSchedule}

	waiting := deleteAndQueue(c, node)
	require.Contains(t, waiting.Spec.Taints, taint)
	require.False(t, waiting.Spec.Unschedulable)

	cancelRemoval(c, node)
	require.NotContains(t, c.AwaitInService(node).Spec.Taints, taint)
}

func TestTheNextNodeStartsHoweverTheSlotsHolderLeaves(t *testing.T) {
	for name, leave := range map[string]func(*testing.T, *e2e.Cluster, string){
		"deleted by the cloud controller": func(t *testing.T, c *e2e.Cluster, node string) {
			t.Helper()
			require.NoError(t, c.ClientAs(e2e.NodeController).Delete(t.Context(), e2e.NodeNamed(node)))
		},
		"cancelled": func(_ *testing.T, c *e2e.Cluster, node string) { cancelRemoval(c, node) },
		"opted out": func(_ *testing.T, c *e2e.Cluster, node string) {
			c.MustKubectl("annotate", "node", node, v1alpha1.AnnotationUnmanaged+"=true")
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := e2e.New(t, pacedAt("1"))
			holder, next := c.Node(), c.Node()
			c.BlockedPod(holder)
			c.Delete(holder)
			c.AwaitPhase(holder, "draining")
			deleteAndQueue(c, next)

			leave(t, c, holder)

			c.AwaitGone(next)
			require.Equal(t, 1, mostAtOnce(t, c, []string{holder, next}))
		})
	}
}
