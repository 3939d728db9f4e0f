package drain

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/utils/ptr"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// Attachment is a volume that has to detach before the machine goes. Otherwise its pod cannot start
// elsewhere until Kubernetes gives up on the old node, six minutes later.
type Attachment struct {
	Name   string `json:"name"`
	Volume string `json:"volume,omitempty"`
}

// Block says that the node waits for the attachment, and until when.
func (a Attachment) Block(until string) Blocker {
	return blockOn(v1alpha1.CauseVolume, "volume "+cmp.Or(a.Volume, a.Name),
		"VolumeAttachment "+a.Name+" remains; if it does not go, check its CSI driver; the wait ends at "+until)
}

// ClaimsOf names the claims that the pod uses.
func ClaimsOf(pod *corev1.Pod) []types.NamespacedName {
	var names []types.NamespacedName
	for i := range pod.Spec.Volumes {
		switch v := &pod.Spec.Volumes[i]; {
		case v.PersistentVolumeClaim != nil:
			names = append(names, types.NamespacedName{Namespace: pod.Namespace, Name: v.PersistentVolumeClaim.ClaimName})
		case v.Ephemeral != nil:
			names = append(names, types.NamespacedName{Namespace: pod.Namespace, Name: ephemeral.VolumeClaimName(pod, v)})
		}
	}
	return names
}

// attachments leaves out the volumes of pods that stay or are stuck, which will never detach.
func (s *Snapshot) attachments(pods []Pod) []Attachment {
	held := sets.New[string]()
	for i := range pods {
		if pods[i].Treatment != Stay && pods[i].Treatment != Stuck {
			continue
		}
		for _, name := range ClaimsOf(pods[i].object) {
			if claim := s.Claims[name]; claim != nil && claim.Spec.VolumeName != "" {
				held.Insert(claim.Spec.VolumeName)
			}
		}
	}
	var waited []Attachment
	for i := range s.Attachments {
		if volume := ptr.Deref(s.Attachments[i].Spec.Source.PersistentVolumeName, ""); !held.Has(volume) {
			waited = append(waited, Attachment{Name: s.Attachments[i].Name, Volume: volume})
		}
	}
	slices.SortFunc(waited, func(a, b Attachment) int { return cmp.Compare(a.Name, b.Name) })
	return waited
}

// singleAttach reports whether the pod has a volume that its replacement could not mount meanwhile.
func (s *Snapshot) singleAttach(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		if v.PersistentVolumeClaim == nil {
			return InlineDisk(&v)
		}
		claim := s.Claims[types.NamespacedName{Namespace: pod.Namespace, Name: v.PersistentVolumeClaim.ClaimName}]
		return claim == nil || !slices.ContainsFunc(claim.Spec.AccessModes, func(mode corev1.PersistentVolumeAccessMode) bool {
			return mode == corev1.ReadWriteMany || mode == corev1.ReadOnlyMany
		})
	})
}

// InlineDisk reports whether the volume is a block device that the pod names without a claim.
func InlineDisk(v *corev1.Volume) bool {
	return v.AWSElasticBlockStore != nil || v.GCEPersistentDisk != nil || v.AzureDisk != nil || v.Cinder != nil ||
		v.VsphereVolume != nil || v.PortworxVolume != nil || v.RBD != nil || v.ISCSI != nil || v.FC != nil
}

// NeedsRelease reports whether the pod, left on a machine that is gone, holds up a replacement or its volume.
func NeedsRelease(pod *corev1.Pod) bool {
	return !Finished(pod) && (!Stays(pod) || (!daemon(pod) && len(ClaimsOf(pod)) > 0))
}
