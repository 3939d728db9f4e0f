package fit

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/ephemeral"
)

// Storage looks up what bears on where a volume can be used.
type Storage interface {
	// VolumeOf returns nil unless the claim is bound.
	VolumeOf(claim types.NamespacedName) *corev1.PersistentVolume
	// AttachLimits says how many volumes the node can attach, for each CSI driver that has a limit.
	AttachLimits(node string) map[string]int32
}

// attachable, followed by a CSI driver's name, is the resource that stands for its limit.
const attachable = "attachable-volumes-csi-"

// podVolumes is what a pod's claims ask of the node of its replacement.
type podVolumes struct {
	// id is the same for volumes that ask the same.
	id          string
	selectors   []*corev1.NodeSelector
	attachments Amounts
	unknown     string
}

func volumesOf(pod *corev1.Pod, storage Storage) (v podVolumes) {
	for i := range pod.Spec.Volumes {
		source, claim := &pod.Spec.Volumes[i], types.NamespacedName{Namespace: pod.Namespace}
		switch {
		case source.PersistentVolumeClaim != nil:
			claim.Name = source.PersistentVolumeClaim.ClaimName
		case source.Ephemeral != nil:
			claim.Name = ephemeral.VolumeClaimName(pod, source)
		default:
			continue
		}
		volume := storage.VolumeOf(claim)
		switch {
		case source.Ephemeral != nil: // the replacement gets a new one, wherever it lands
		case volume == nil:
			v.unknown = fmt.Sprintf("its claim %s is not bound to a volume, so where it can run is not known", claim)
		default:
			v.selectors = append(v.selectors, SelectorsOf(volume)...)
		}
		if volume != nil && volume.Spec.CSI != nil {
			if v.attachments == nil {
				v.attachments = Amounts{}
			}
			v.attachments[corev1.ResourceName(attachable+volume.Spec.CSI.Driver)]++
		}
	}
	if v.id = v.unknown; len(v.selectors)+len(v.attachments) > 0 {
		v.id += fmt.Sprint(v.selectors, v.attachments)
	}
	return v
}

// zoneLabels pairs each label that ties a volume to a place with its deprecated spelling.
var zoneLabels = [][2]string{
	{corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone}, {corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaRegion},
}

// SelectorsOf returns the volume's node affinity, and its zone labels as further selectors.
func SelectorsOf(volume *corev1.PersistentVolume) (selectors []*corev1.NodeSelector) {
	if affinity := volume.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
		selectors = append(selectors, affinity.Required)
	}
	type requirements = []corev1.NodeSelectorRequirement
	for _, keys := range zoneLabels {
		for _, key := range keys {
			if volume.Labels[key] == "" {
				continue
			}
			values := strings.Split(volume.Labels[key], "__")
			// As in the scheduler, a node that says nothing of its place takes any volume.
			selectors = append(selectors, &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{
				{MatchExpressions: requirements{{Key: keys[0], Operator: corev1.NodeSelectorOpIn, Values: values}}},
				{MatchExpressions: requirements{{Key: keys[1], Operator: corev1.NodeSelectorOpIn, Values: values}}},
				{MatchExpressions: requirements{{Key: keys[0], Operator: corev1.NodeSelectorOpDoesNotExist}, {Key: keys[1], Operator: corev1.NodeSelectorOpDoesNotExist}}},
			}})
		}
	}
	return selectors
}

func (v podVolumes) rules() (rules []*nodeRule) {
	for _, selector := range v.selectors {
		rules = append(rules, selectorRule(&corev1.Pod{Spec: corev1.PodSpec{
			Affinity: &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: selector}},
		}}))
	}
	return rules
}
