package drain

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	volumehelpers "k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// LocalData returns a blocker for each Bound volume that terminating the node's machine would destroy.
// It is no part of a Snapshot because it reads every volume, and few steps need it.
func LocalData(ctx context.Context, reader client.Reader, node *corev1.Node, provider v1alpha1.ProviderName) ([]Blocker, error) {
	if !protectsData(node, provider) {
		return nil, nil
	}
	var volumes corev1.PersistentVolumeList
	if err := reader.List(ctx, &volumes); err != nil {
		return nil, fmt.Errorf("list the volumes: %w", err)
	}
	pods, err := PodsOn(ctx, reader, node.Name)
	if err != nil {
		return nil, err
	}
	used := sets.New[types.NamespacedName]()
	for i := range pods {
		used.Insert(ClaimsOf(&pods[i])...)
	}
	if state, _ := v1alpha1.ReadState(node); state.Removal != nil {
		seen := splitVolumes(state.Removal.LocalVolumes)
		for i := range volumes.Items {
			if claim := volumes.Items[i].Spec.ClaimRef; claim != nil && slices.Contains(seen, volumes.Items[i].Name) {
				used.Insert(types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name})
			}
		}
	}
	return lostWith(ctx, reader, node, volumes.Items, used)
}

// LocalDataInUse is the part of LocalData that a pod on the node is using. It reads only those pods' volumes.
func LocalDataInUse(ctx context.Context, reader client.Reader, s *Snapshot, provider v1alpha1.ProviderName) ([]Blocker, error) {
	if !protectsData(s.Node, provider) {
		return nil, nil
	}
	var volumes []corev1.PersistentVolume
	used := sets.New[types.NamespacedName]()
	for i := range s.Pods {
		for _, name := range ClaimsOf(&s.Pods[i]) {
			claim := s.Claims[name]
			if Finished(&s.Pods[i]) || claim == nil || claim.Spec.VolumeName == "" || used.Has(name) {
				continue
			}
			var volume corev1.PersistentVolume
			if err := reader.Get(ctx, client.ObjectKey{Name: claim.Spec.VolumeName}, &volume); client.IgnoreNotFound(err) != nil {
				return nil, fmt.Errorf("read volume %s: %w", claim.Spec.VolumeName, err)
			}
			volumes = append(volumes, volume)
			used.Insert(name)
		}
	}
	return lostWith(ctx, reader, s.Node, volumes, used)
}

// WithVolumesOf adds the volumes that the blockers of LocalDataInUse name to a Removal's LocalVolumes.
func WithVolumesOf(recorded string, blockers []Blocker) string {
	names := sets.New(splitVolumes(recorded)...)
	for _, blocker := range blockers {
		names.Insert(strings.TrimPrefix(blocker.Object, volumeObject))
	}
	return strings.Join(sets.List(names), ",")
}

const volumeObject = "volume "

func splitVolumes(recorded string) []string {
	return strings.FieldsFunc(recorded, func(r rune) bool { return r == ',' })
}

func protectsData(node *corev1.Node, provider v1alpha1.ProviderName) bool {
	return provider.Terminates() && v1alpha1.ReadSwitch(node.Annotations, v1alpha1.AnnotationDiscardLocalData) != v1alpha1.On
}

// lostWith judges the volumes. used are the claims that the node's pods use, or are known to have used.
func lostWith(ctx context.Context, reader client.Reader, node *corev1.Node, volumes []corev1.PersistentVolume, used sets.Set[types.NamespacedName]) ([]Blocker, error) {
	var blockers []Blocker
	var nodes corev1.NodeList
	for i := range volumes {
		volume := &volumes[i]
		place := placeOf(volume, node)
		if volume.Status.Phase != corev1.VolumeBound || volume.Spec.ClaimRef == nil || place == elsewhere {
			continue
		}
		name := types.NamespacedName{Namespace: volume.Spec.ClaimRef.Namespace, Name: volume.Spec.ClaimRef.Name}
		var claim corev1.PersistentVolumeClaim
		if err := reader.Get(ctx, name, &claim); client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("read claim %s: %w", name, err)
		}
		if givenUp(&claim) || (place == whereItIsUsed && !used.Has(name) && claim.Annotations[volumehelpers.AnnSelectedNode] != node.Name) {
			continue
		}
		why := "exists only on this machine"
		if place == hereAndElsewhere {
			if nodes.Items == nil {
				if err := reader.List(ctx, &nodes); err != nil {
					return nil, fmt.Errorf("list the nodes: %w", err)
				}
			}
			if slices.ContainsFunc(nodes.Items, func(n corev1.Node) bool { return n.Name != node.Name && KeepsCopies(&n) && reaches(&n, volume) }) {
				continue
			}
			why = "every other node with a copy is gone, leaving or not Ready"
		}
		blockers = append(blockers, blockOn(v1alpha1.CauseLocalData, volumeObject+volume.Name, fmt.Sprintf(
			"it holds claim %s, and %s; save its data and delete the claim, or: kubectl annotate node %s %s=true",
			name, why, node.Name, v1alpha1.AnnotationDiscardLocalData)))
	}
	return blockers, nil
}

// givenUp reports whether the claim goes with its pod: someone has deleted it, or it is a generic ephemeral volume.
func givenUp(claim *corev1.PersistentVolumeClaim) bool {
	return claim.DeletionTimestamp != nil || controlledBy(claim, "Pod") != nil
}

// KeepsCopies reports whether another node may count on this one's copy of a volume. One that is leaving
// may be counting on the other's.
func KeepsCopies(node *corev1.Node) bool {
	return v1alpha1.NodeReady(node) && !v1alpha1.PhaseOf(node).Leaving() && node.DeletionTimestamp == nil
}
