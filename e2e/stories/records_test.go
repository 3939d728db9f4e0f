package stories_test

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

// recordsAsReleased gives a node the records of a committed removal, without the Node's UID, as the first release wrote them.
func recordsAsReleased(phase v1alpha1.Phase, at time.Time) e2e.NodeOption {
	return func(node *corev1.Node) {
		when := at.UTC().Format(time.RFC3339Nano)
		e2e.NodeLabel(v1alpha1.LabelPhase, string(phase))(node)
		e2e.NodeAnnotation(v1alpha1.AnnotationState, fmt.Sprintf(
			`{"version":1,"phase":%q,"since":%[2]q,"removal":{"by":"admin","at":%[2]q,"drainStarted":%[2]q}}`, phase, when))(node)
		e2e.NodeAnnotation(v1alpha1.AnnotationCommit, fmt.Sprintf(`{"version":1,"at":%q,"provider":"HTTP","replace":true}`, when))(node)
		v1alpha1.SetSealed(node, true)
	}
}

// requireIgnoresItsRecords ends with a real delete, which has to drain the node like any other.
func requireIgnoresItsRecords(t *testing.T, c *e2e.Cluster, node string, pod *corev1.Pod) {
	t.Helper()
	reported := c.AwaitBlocked(node, v1alpha1.CauseState, "another Node")
	c.AwaitEvent(node, "BlockedByState", "another Node")
	require.Empty(t, v1alpha1.PhaseOf(reported))
	require.False(t, v1alpha1.Sealed(reported) || v1alpha1.Committed(reported))
	require.Empty(t, c.Machine(node).Log().Calls)
	c.RequireUndisturbed(pod)

	c.Delete(node)
	c.RequireOrder(e2e.AwaitDeleted(c, pod).Object, c.AwaitTerminates(node, 1)[0].Live)
	c.AwaitGone(node)
}

func TestRecordsThatAreOlderThanTheirNodeAreNotActedOn(t *testing.T) {
	t.Parallel()
	for _, phase := range []v1alpha1.Phase{"terminable", "drained", "terminated"} {
		t.Run(string(phase), func(t *testing.T) {
			c := e2e.New(t, e2e.Terminating)
			node := c.Node()
			pod := c.Pod(node)

			stageNode(t, c, node, recordsAsReleased(phase, time.Now().Add(-time.Hour)))

			requireIgnoresItsRecords(t, c, node, pod)
		})
	}
}

func TestRecordsThatNameAnotherNodeAreNotActedOn(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	original, restored := c.Node(), c.Node()
	pod := c.Pod(restored)
	c.Machine(original).OnTerminate(e2e.Lingers())
	c.Delete(original)
	backup := c.AwaitTerminates(original, 1)[0].Live

	stageNode(t, c, restored, func(n *corev1.Node) {
		n.Labels[v1alpha1.LabelPhase], n.Annotations = backup.Labels[v1alpha1.LabelPhase], maps.Clone(backup.Annotations)
	})

	requireIgnoresItsRecords(t, c, restored, pod)
}

func TestTheReportOfAnotherNodesRecordsCanBeDismissed(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	node := c.Node()
	stageNode(t, c, node, recordsAsReleased("drained", time.Now().Add(-time.Hour)))
	c.AwaitBlocked(node, v1alpha1.CauseState, "kubectl annotate node "+node+" "+v1alpha1.AnnotationState+"-")

	c.MustKubectl("annotate", "node", node, v1alpha1.AnnotationState+"-")

	c.AwaitInService(node)
	require.Empty(t, c.Machine(node).Log().Calls)
}

func TestACommitDoesNotTerminateAMachineThatRunsAPod(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	node := c.Node()
	pod := c.BlockedPod(node)

	stageNode(t, c, node, recordsAsReleased("drained", time.Now()))

	c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget, pod.Name)
	require.Empty(t, c.Machine(node).Log().Terminates())
	c.Unblock(pod)
	c.RequireOrder(e2e.AwaitDeleted(c, pod).Object, c.AwaitTerminates(node, 1)[0].Live)
	c.AwaitGone(node)
}

func TestAnOwnerReferenceNeedsPermissionToDeleteTheNode(t *testing.T) {
	c := e2e.New(t, deletesBy("Hold"))
	managed, unmanaged := c.Node(), c.UnmanagedNode(e2e.NodeAnnotation(v1alpha1.AnnotationUnmanaged, "true"))
	agent, operator, joining := c.User(e2e.MayWriteNodes()), c.User(e2e.MayWriteNodes(), e2e.MayDeleteNodes()), c.Name+"-joining"
	// The garbage collector deletes an object whose owner does not exist.
	orphaned := func(n *corev1.Node) {
		n.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Namespace", Name: "gone", UID: "gone"}}
	}

	for _, name := range []string{managed, unmanaged} {
		node := e2e.Get(c, e2e.NodeNamed(name))
		tryWrites(t, removingWrites, agent, node, orphaned, guardNeedsDelete, "an owner")
		tryWrites(t, removingWrites, operator, node, orphaned, guardLetsItThrough, "an owner")
	}
	tryJoin(t, c.KubeletOf(joining), joining, orphaned, guardNeedsDelete, "an owner")
	tryJoin(t, operator, joining, orphaned, guardLetsItThrough, "an owner")
}
