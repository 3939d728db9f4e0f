package stories_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
)

func TestAnAttachmentIsWaitedForAfterItsPodHasGone(t *testing.T) {
	c := e2e.New(t)
	node, claim := c.Node(), c.Claim(corev1.ReadWriteOnce)
	attachment, pod := c.Attach(claim, node), c.Pod(node, e2e.Uses(claim))

	c.Delete(node)
	blocked := c.AwaitBlocked(node, v1alpha1.CauseVolume, claim.Spec.VolumeName, attachment.Name)

	c.RequireOrder(e2e.AwaitDeleted(c, pod).Object, blocked, c.Detach(attachment), c.AwaitPhase(node, "drained"))
	c.AwaitGone(node)
}

func TestAnAttachmentThatNeverGoesIsGivenUpOn(t *testing.T) {
	c := e2e.New(t, func(spec *v1alpha1.TerminationPolicySpec) { spec.Drain.VolumeTimeout = "3s" })
	node, claim := c.Node(), c.Claim(corev1.ReadWriteOnce)
	attachment := c.Attach(claim, node)
	c.Pod(node, e2e.Uses(claim))

	asked := time.Now()
	c.Delete(node)
	c.AwaitBlocked(node, v1alpha1.CauseVolume, attachment.Name)

	require.GreaterOrEqual(t, e2e.AwaitDeleted(c, e2e.NodeNamed(node)).At.Sub(asked), 3*time.Second)
	c.AwaitEvent(node, "Caution", attachment.Name, "volumeTimeout")
	require.Nil(t, e2e.Get(c, attachment).DeletionTimestamp, "detaching is the driver's job")
}

func TestADaemonPodsAttachmentIsNotWaitedFor(t *testing.T) {
	c := e2e.New(t)
	node, claim := c.Node(), c.Claim(corev1.ReadWriteOnce)
	c.Attach(claim, node)
	c.DaemonSet(e2e.Uses(claim))

	c.Delete(node)
	c.AwaitGone(node)

	for _, e := range e2e.History(c, e2e.NodeNamed(node)) {
		require.NotEqual(t, v1alpha1.CauseVolume, v1alpha1.BlockedBy(e.Object))
	}
}
