package stories_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

// onNodes gives a volume one term for each node.
func onNodes(nodes ...string) e2e.VolumeOption {
	return func(v *corev1.PersistentVolume) {
		v.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{}}
		for _, node := range nodes {
			v.Spec.NodeAffinity.Required.NodeSelectorTerms = append(v.Spec.NodeAffinity.Required.NodeSelectorTerms, corev1.NodeSelectorTerm{
				MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}},
			})
		}
	}
}

func localDisk(v *corev1.PersistentVolume) {
	v.Spec.PersistentVolumeSource = corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/mnt/disk"}}
}

func hostPath(v *corev1.PersistentVolume) {
	v.Spec.PersistentVolumeSource = corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/data"}}
}

func TestAVolumeIsLocalDataOnlyOnItsLastNode(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	first, last := c.Node(), c.Node()
	claim := c.ClaimOn(corev1.ReadWriteOnce, onNodes(first, last))

	c.Delete(first)
	c.AwaitGone(first)
	c.Delete(last)

	c.AwaitBlocked(last, v1alpha1.CauseLocalData, claim.Spec.VolumeName)
}

func TestTwoNodesThatLeaveTogetherDoNotCountOnEachOthersCopy(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	nodes := slotKeepers(c, 2)
	c.ClaimOn(corev1.ReadWriteOnce, onNodes(nodes...))
	c.Delete(nodes[0])
	c.Delete(nodes[1])

	freeSlots(c, nodes...)
	c.AwaitBlocked(nodes[0], v1alpha1.CauseLocalData)
	c.AwaitBlocked(nodes[1], v1alpha1.CauseLocalData)

	cancelRemoval(c, nodes[1])
	c.AwaitGone(nodes[0])
}

func TestLocalDataInUseBlocksBeforeAnyEviction(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"local", "hostPath"} {
		t.Run(kind, func(t *testing.T) {
			c := e2e.New(t, e2e.Terminating, pacedAt("1"))
			node := c.Node()
			volume := map[string][]e2e.VolumeOption{"local": {localDisk, onNodes(node)}, "hostPath": {hostPath}}[kind]
			claim := c.ClaimOn(corev1.ReadWriteOnce, volume...)
			pod := c.Pods(c.StatefulSet(1, e2e.Uses(claim)))[0]
			next := c.Node()
			awaitPreview(c, node, "would block (LocalData)")

			c.Delete(node)
			c.Delete(next)

			c.AwaitBlocked(node, v1alpha1.CauseLocalData, claim.Spec.VolumeName)
			c.AwaitGone(next)
			require.Equal(t, []v1alpha1.Phase{"terminable"}, c.Phases(node))
			c.RequireUndisturbed(pod)

			// The claim stays until its pod has gone, so asking for its deletion has to be enough.
			require.NoError(t, c.Client.Delete(t.Context(), claim))
			c.AwaitGone(node)
		})
	}
}

func TestAVolumeThatEndsWithItsPodIsNotLocalData(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	node := c.Node()
	claim := c.ClaimOn(corev1.ReadWriteOnce, localDisk, onNodes(node))
	daemon := c.Pods(c.DaemonSet(e2e.Uses(claim)))[0]
	// That is how Kubernetes ties a generic ephemeral volume to its pod.
	e2e.Edit(c, claim, func(claim *corev1.PersistentVolumeClaim) {
		claim.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: daemon.Name, UID: daemon.UID, Controller: new(true)}}
	})

	c.Delete(node)

	requireNodeOutlivedMachine(t, c, node)
}

func TestLocalDataGoesOnBlockingAfterItsPodIsStopped(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"local", "hostPath"} {
		t.Run(kind, func(t *testing.T) {
			c := e2e.New(t, e2e.Terminating)
			node := c.Node(e2e.NodeAnnotation(backupHold, ""))
			claim := c.ClaimOn(corev1.ReadWriteOnce, map[string][]e2e.VolumeOption{"local": {localDisk, onNodes(node)}, "hostPath": {hostPath}}[kind]...)
			pod := c.Pod(node, e2e.Uses(claim))
			c.Delete(node)
			c.AwaitBlocked(node, v1alpha1.CauseHold, claim.Spec.VolumeName)

			// As its owner would, in order to copy the data.
			require.NoError(t, c.Client.Delete(t.Context(), pod))
			awaitPreview(c, node, "no pod has to leave")
			dropNodeAnnotation(c, node, backupHold)

			require.Equal(t, v1alpha1.PhaseTerminable, v1alpha1.PhaseOf(c.AwaitBlocked(node, v1alpha1.CauseLocalData, claim.Spec.VolumeName)))
		})
	}
}

func TestAMachineThatDiesWhileItsDataIsWaitedForFreesItsNode(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	node := c.Node()
	c.ClaimOn(corev1.ReadWriteOnce, localDisk, onNodes(node))
	c.Delete(node)
	require.Equal(t, v1alpha1.PhaseDrained, v1alpha1.PhaseOf(c.AwaitBlocked(node, v1alpha1.CauseLocalData)))

	awaitLostKubelet(t, c, node)
	c.Machine(node).Vanish()

	c.AwaitGone(node)
	require.Empty(t, c.Machine(node).Log().Terminates())
}

func TestTheDeleteOfADrainedNodeWarnsOfHostPathVolumes(t *testing.T) {
	c := e2e.New(t, e2e.Terminating)
	node := c.Node()
	c.StatefulSet(1, e2e.Uses(c.ClaimOn(corev1.ReadWriteOnce, hostPath)))
	c.MustKubectl("drain", node)

	require.Contains(t, c.Delete(node).Stderr, "is not tied to one node")
}
