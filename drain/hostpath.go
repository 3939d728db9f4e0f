package drain

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	volumehelpers "k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// HostPathsInUse names the volumes that only a pod ties to the node. A removal records them before their pods
// go, even if nothing protects their data now: the provider and the discard annotation can still change.
func HostPathsInUse(ctx context.Context, reader client.Reader, s *Snapshot) ([]string, error) {
	var names []string
	for i := range s.Pods {
		for _, name := range s.volumesOf(&s.Pods[i]) {
			var volume corev1.PersistentVolume
			err := reader.Get(ctx, client.ObjectKey{Name: name}, &volume)
			if client.IgnoreNotFound(err) != nil {
				return nil, fmt.Errorf("read volume %s: %w", name, err)
			}
			// A cache may not have a new volume yet. Recording one of another kind blocks nothing.
			if apierrors.IsNotFound(err) || locationOf(&volume, s.Node) == whereItIsUsed {
				names = append(names, name)
			}
		}
	}
	return names, nil
}

// UnplacedVolumes names the Bound hostPath volumes whose data may be on the node, though nothing shows that it is.
// They are worth a warning, but cannot block every node.
func UnplacedVolumes(ctx context.Context, reader client.Reader, node *corev1.Node, provider v1alpha1.ProviderName) ([]string, error) {
	if !protectsData(node, provider) {
		return nil, nil
	}
	var volumes corev1.PersistentVolumeList
	if err := reader.List(ctx, &volumes); err != nil {
		return nil, fmt.Errorf("list the volumes: %w", err)
	}
	var names []string
	recorded, users := recordedVolumes(node), claimUsers{}
	for i := range volumes.Items {
		volume := &volumes.Items[i]
		if volume.Status.Phase != corev1.VolumeBound || volume.Spec.ClaimRef == nil || locationOf(volume, node) != whereItIsUsed || recorded.Has(volume.Name) {
			continue
		}
		name := types.NamespacedName{Namespace: volume.Spec.ClaimRef.Namespace, Name: volume.Spec.ClaimRef.Name}
		var claim corev1.PersistentVolumeClaim
		if err := reader.Get(ctx, name, &claim); apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("read claim %s: %w", name, err)
		}
		if disposable(&claim) || claim.Annotations[volumehelpers.AnnSelectedNode] != "" {
			continue
		}
		pods, err := users.of(ctx, reader, name)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return placesVolumes(pod, node) }) {
			names = append(names, volume.Name)
		}
	}
	slices.Sort(names)
	return names, nil
}

// placesVolumes reports whether the pod shows which node has the data of its hostPath volumes. One that was
// created after the node's cordon does not: it may have replaced a pod that someone drained from there.
func placesVolumes(pod *corev1.Pod, node *corev1.Node) bool {
	switch {
	case pod.Spec.NodeName == "":
		return false
	case pod.Spec.NodeName == node.Name || !node.Spec.Unschedulable:
		return true
	}
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return t.Key == corev1.TaintNodeUnschedulable && pod.CreationTimestamp.Before(t.TimeAdded)
	})
}

// claimUsers holds pods by namespace and claim name, so that each namespace is listed once.
type claimUsers map[string]map[string][]*corev1.Pod

func (u claimUsers) of(ctx context.Context, reader client.Reader, claim types.NamespacedName) ([]*corev1.Pod, error) {
	if u[claim.Namespace] == nil {
		var pods corev1.PodList
		if err := reader.List(ctx, &pods, client.InNamespace(claim.Namespace)); err != nil {
			return nil, fmt.Errorf("list the pods in namespace %s: %w", claim.Namespace, err)
		}
		byClaim := map[string][]*corev1.Pod{}
		for i := range pods.Items {
			for _, used := range ClaimsOf(&pods.Items[i]) {
				byClaim[used.Name] = append(byClaim[used.Name], &pods.Items[i])
			}
		}
		u[claim.Namespace] = byClaim
	}
	return u[claim.Namespace][claim.Name], nil
}
