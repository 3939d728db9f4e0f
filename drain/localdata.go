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
// It is not part of a Snapshot because it reads every volume, and few steps need it.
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
	return volumesLostWith(ctx, reader, node, volumes.Items, used)
}

// LocalDataInUse is the part of LocalData that a pod on the node is using, or was during this removal:
// a pod that restarts will want its node back. It reads only those volumes.
func LocalDataInUse(ctx context.Context, reader client.Reader, s *Snapshot, provider v1alpha1.ProviderName) ([]Blocker, error) {
	if !protectsData(s.Node, provider) {
		return nil, nil
	}
	names, used := recordedVolumes(s.Node), sets.New[types.NamespacedName]()
	for i := range s.Pods {
		for _, name := range ClaimsOf(&s.Pods[i]) {
			if claim := s.Claims[name]; !Finished(&s.Pods[i]) && claim != nil && claim.Spec.VolumeName != "" {
				names.Insert(claim.Spec.VolumeName)
				used.Insert(name)
			}
		}
	}
	volumes := make([]corev1.PersistentVolume, names.Len())
	for i, name := range sets.List(names) {
		if err := reader.Get(ctx, client.ObjectKey{Name: name}, &volumes[i]); client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("read volume %s: %w", name, err)
		}
	}
	return volumesLostWith(ctx, reader, s.Node, volumes, used)
}

// WithVolumesOf adds the volumes that the blockers of LocalData name to a Removal's LocalVolumes.
func WithVolumesOf(recorded string, blockers []Blocker) string {
	var names []string
	for _, blocker := range blockers {
		names = append(names, strings.TrimPrefix(blocker.Object, volumeObject))
	}
	return WithVolumes(recorded, names)
}

// WithVolumes adds the named volumes to a Removal's LocalVolumes.
func WithVolumes(recorded string, names []string) string {
	return joinList(splitList(recorded).Insert(names...))
}

// localDataOf returns the blockers of the local data that the pod uses.
func (p Plan) localDataOf(pod *Pod) (blockers []Blocker) {
	for _, blocker := range p.progress.LocalData {
		if slices.ContainsFunc(p.snapshot.volumesOf(pod.object), func(name string) bool { return blocker.Object == volumeObject+name }) {
			blockers = append(blockers, blocker)
		}
	}
	return blockers
}

// volumesOf names the volumes that the pod's claims are bound to.
func (s *Snapshot) volumesOf(pod *corev1.Pod) (names []string) {
	for _, name := range ClaimsOf(pod) {
		if claim := s.Claims[name]; claim != nil && claim.Spec.VolumeName != "" {
			names = append(names, claim.Spec.VolumeName)
		}
	}
	return names
}

const volumeObject = "volume "

func recordedVolumes(node *corev1.Node) sets.Set[string] {
	return splitList(removalOf(node).LocalVolumes)
}

func protectsData(node *corev1.Node, provider v1alpha1.ProviderName) bool {
	return provider.Terminates() && v1alpha1.ReadSwitch(node.Annotations, v1alpha1.AnnotationDiscardLocalData) != v1alpha1.On
}

// volumesLostWith returns a blocker for each volume that would be lost with the node. used holds the claims of its pods.
func volumesLostWith(ctx context.Context, reader client.Reader, node *corev1.Node, volumes []corev1.PersistentVolume, used sets.Set[types.NamespacedName]) ([]Blocker, error) {
	var blockers []Blocker
	var nodes corev1.NodeList
	recorded := recordedVolumes(node)
	for i := range volumes {
		volume := &volumes[i]
		location := locationOf(volume, node)
		if volume.Status.Phase != corev1.VolumeBound || volume.Spec.ClaimRef == nil || location == elsewhere {
			continue
		}
		name := types.NamespacedName{Namespace: volume.Spec.ClaimRef.Namespace, Name: volume.Spec.ClaimRef.Name}
		var claim corev1.PersistentVolumeClaim
		if err := reader.Get(ctx, name, &claim); client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("read claim %s: %w", name, err)
		}
		usedHere := used.Has(name) || recorded.Has(volume.Name) || claim.Annotations[volumehelpers.AnnSelectedNode] == node.Name
		if disposable(&claim) || (location == whereItIsUsed && !usedHere) {
			continue
		}
		why := "exists only on this machine"
		if location == hereAndElsewhere {
			if nodes.Items == nil {
				if err := reader.List(ctx, &nodes); err != nil {
					return nil, fmt.Errorf("list the nodes: %w", err)
				}
			}
			if slices.ContainsFunc(nodes.Items, func(n corev1.Node) bool { return n.Name != node.Name && KeepsCopies(&n) && canAccess(&n, volume) }) {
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

// disposable reports whether the claim is deleted with its pod: someone has deleted it, or it is a generic ephemeral volume.
func disposable(claim *corev1.PersistentVolumeClaim) bool {
	return claim.DeletionTimestamp != nil || controlledBy(claim, "Pod") != nil
}

// KeepsCopies reports whether other nodes may rely on this node's copy of a volume. Two leaving nodes must not rely on each other.
func KeepsCopies(node *corev1.Node) bool {
	return v1alpha1.NodeReady(node) && !v1alpha1.PhaseOf(node).Leaving() && node.DeletionTimestamp == nil
}
