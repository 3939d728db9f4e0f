package stories_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

// requireDataKeepsMachine lets the node's last pod go, and checks that the claim's volume still blocks the node then.
func requireDataKeepsMachine(t *testing.T, c *e2e.Cluster, node string, last *corev1.Pod, claim *corev1.PersistentVolumeClaim) {
	t.Helper()
	c.Unblock(last)
	c.AwaitPhase(node, v1alpha1.PhaseDrained)
	c.AwaitBlocked(node, v1alpha1.CauseLocalData, claim.Spec.VolumeName)
	require.Empty(t, c.Machine(node).Log().Terminates())
}

func TestLocalDataThatArrivesDuringTheDrainKeepsItsPodAndTheMachine(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	node := c.Node()
	blocked := c.BlockedPod(node)
	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget)
	claim := c.ClaimOn(corev1.ReadWriteOnce, hostPath)

	pod := c.Pod(node, e2e.Uses(claim))

	c.AwaitNode(node, "has recorded the volume", func(n *corev1.Node) bool { return removalOn(t, n).LocalVolumes == claim.Spec.VolumeName })
	c.RequireUndisturbed(pod)
	require.NoError(t, c.Client.Delete(t.Context(), pod))
	requireDataKeepsMachine(t, c, node, blocked, claim)
}

func TestAHostPathVolumeBlocksOnceTheProviderTerminates(t *testing.T) {
	c := e2e.New(t)
	node, claim := c.Node(), c.ClaimOn(corev1.ReadWriteOnce, hostPath)
	pod, blocked := c.Pod(node, e2e.Uses(claim)), c.BlockedPod(node)
	c.Delete(node)
	e2e.AwaitDeleted(c, pod)

	c.EditPolicy(e2e.Terminating)

	awaitPreview(c, node, "would block (LocalData)")
	requireDataKeepsMachine(t, c, node, blocked, claim)
}

func TestAHostPathVolumeBlocksOnceTheDiscardIsWithdrawn(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	node, claim := c.Node(e2e.NodeAnnotation(v1alpha1.AnnotationDiscardLocalData, "true")), c.ClaimOn(corev1.ReadWriteOnce, hostPath)
	pod, blocked := c.Pod(node, e2e.Uses(claim)), c.BlockedPod(node)
	c.Delete(node)
	e2e.AwaitDeleted(c, pod)

	dropNodeAnnotation(c, node, v1alpha1.AnnotationDiscardLocalData)

	requireDataKeepsMachine(t, c, node, blocked, claim)
}

func TestTheLocalDataOfANewMachineBlocksUnderHold(t *testing.T) {
	c := e2e.New(t, e2e.Terminating, deletesBy("Hold"))
	node := c.Node(onFirstMachine)
	c.AwaitNode(node, "has the finalizer", v1alpha1.Held)
	blocked := c.BlockedPod(node)
	c.MustKubectl("delete", "node", node, "--wait=false")
	c.AwaitBlocked(node, v1alpha1.CauseDisruptionBudget)
	reportMachine(t, c, node, "systemUUID", "second-uuid")
	c.AwaitBlocked(node, v1alpha1.CauseState, "another machine")
	c.Unblock(blocked)
	claim := c.ClaimOn(corev1.ReadWriteOnce, hostPath)
	pod := c.Pod(node, e2e.Uses(claim))

	c.MustKubectl("delete", "node", node, "--wait=false")

	e2e.AwaitDeleted(c, blocked)
	c.AwaitBlocked(node, v1alpha1.CauseLocalData, claim.Spec.VolumeName)
	c.RequireUndisturbed(pod)
	require.Empty(t, c.Machine(node).Log().Terminates())

	c.MustKubectl("annotate", "node", node, v1alpha1.AnnotationDiscardLocalData+"=true")
	c.AwaitGone(node)
}

func TestATakeoverDropsTheDiscardOfLocalData(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	node := c.Node(onFirstMachine, e2e.NodeAnnotation(backupHold, ""), e2e.NodeAnnotation(v1alpha1.AnnotationDiscardLocalData, "true"))
	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseHold)

	reportMachine(t, c, node, "systemUUID", "second-uuid")

	require.NotContains(t, c.AwaitBlocked(node, v1alpha1.CauseState, "another machine").Annotations, v1alpha1.AnnotationDiscardLocalData)
	// One that is set now is about the new machine.
	c.MustKubectl("annotate", "node", node, v1alpha1.AnnotationDiscardLocalData+"=true")
	cancelRemoval(c, node)
	require.Contains(t, c.AwaitInService(node).Annotations, v1alpha1.AnnotationDiscardLocalData)
}

// The warning covers the whole cluster's volumes, so this test runs alone.
func TestOnlyAHostPathVolumeThatNothingPlacesIsWarnedOf(t *testing.T) {
	const warning = "is not tied to one node"
	c := e2e.Exclusive(t, e2e.Terminating).Cluster
	node, claim := c.Node(), c.ClaimOn(corev1.ReadWriteOnce, hostPath)
	pod := c.Pod(node, e2e.Uses(claim))
	other, cordoned := c.Node(), c.Node(e2e.Cordoned)
	plan := func(node string) string { return plugin(t, c, 0, "plan", node).Stdout }
	require.NotContains(t, plan(other), warning, "its pod shows where it is")
	require.NotContains(t, plan(node), warning, "it blocks, so its data does not end")

	require.NoError(t, c.Client.Delete(t.Context(), pod))
	e2e.AwaitDeleted(c, pod)
	require.Contains(t, plan(node), claim.Spec.VolumeName+" "+warning)
	awaitPreview(c, node, claim.Spec.VolumeName+" "+warning)
	require.Contains(t, plugin(t, c, 0, "delete", node).Stderr, claim.Spec.VolumeName+" "+warning)

	c.Pod(other, e2e.Uses(claim))
	require.Contains(t, plan(cordoned), warning, "the pod may have been drained from there")

	e2e.Edit(c, claim, func(claim *corev1.PersistentVolumeClaim) {
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, "volume.kubernetes.io/selected-node", other)
	})
	require.NotContains(t, plan(cordoned), warning, "it was provisioned for another node")
}
