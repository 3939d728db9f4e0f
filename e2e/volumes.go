package e2e

import (
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const testDriver = "disk.e2e.test"

// Claim creates a CSI volume and a claim for it, and returns the claim once it is bound.
func (c *Cluster) Claim(mode corev1.PersistentVolumeAccessMode) *corev1.PersistentVolumeClaim {
	c.t.Helper()
	return c.ClaimOn(mode)
}

// VolumeOption edits a volume before it is created.
type VolumeOption = func(*corev1.PersistentVolume)

// ClaimOn is [Cluster.Claim] for a volume of another kind or place.
func (c *Cluster) ClaimOn(mode corev1.PersistentVolumeAccessMode, opts ...VolumeOption) *corev1.PersistentVolumeClaim {
	c.t.Helper()
	meta := c.meta("data")
	name := c.Name + "-" + meta.Name
	modes := []corev1.PersistentVolumeAccessMode{mode}
	size := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	volume := Create(c, apply(&corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeSpec{
			AccessModes:            modes,
			Capacity:               size,
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: testDriver, VolumeHandle: name}},
		},
	}, opts))
	// A claim that the binder sees before its volume has to wait for the next resync.
	AwaitState(c, volume, "is available", func(v *corev1.PersistentVolume) bool { return v.Status.Phase == corev1.VolumeAvailable })
	claim := Create(c, &corev1.PersistentVolumeClaim{
		ObjectMeta: meta,
		Spec:       corev1.PersistentVolumeClaimSpec{AccessModes: modes, VolumeName: name, Resources: corev1.VolumeResourceRequirements{Requests: size}},
	})
	return AwaitState(c, claim, "is bound", func(claim *corev1.PersistentVolumeClaim) bool { return claim.Status.Phase == corev1.ClaimBound })
}

// Uses gives a pod the claim as a volume.
func Uses(claim *corev1.PersistentVolumeClaim) PodOption {
	return func(pod *corev1.Pod) {
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: claim.Name, VolumeSource: source})
	}
}

// Attach records the claim's volume as attached to the node, until [Cluster.Detach]. The attach-detach controller
// leaves it alone, because simulated nodes lack the annotation that it looks for.
func (c *Cluster) Attach(claim *corev1.PersistentVolumeClaim, node string) *storagev1.VolumeAttachment {
	c.t.Helper()
	return Create(c, &storagev1.VolumeAttachment{
		ObjectMeta: metav1.ObjectMeta{Name: c.Name + "-" + c.next("attachment")},
		Spec: storagev1.VolumeAttachmentSpec{
			Attacher: testDriver,
			NodeName: node,
			Source:   storagev1.VolumeAttachmentSource{PersistentVolumeName: new(claim.Spec.VolumeName)},
		},
	})
}

// Detach deletes the attachment, and returns its last state.
func (c *Cluster) Detach(attachment *storagev1.VolumeAttachment) *storagev1.VolumeAttachment {
	c.t.Helper()
	AwaitState(c, attachment, "is watched", func(*storagev1.VolumeAttachment) bool { return true })
	require.NoError(c.t, c.Client.Delete(c.ctx, attachment))
	return AwaitDeleted(c, attachment).Object
}
