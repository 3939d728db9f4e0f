package drain

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// LocalData returns a blocker for each Bound volume that terminating the node's machine would destroy.
// It is no part of a Snapshot because it reads every volume, and few steps need it.
func LocalData(ctx context.Context, reader client.Reader, node *corev1.Node, provider v1alpha1.ProviderName) ([]Blocker, error) {
	if !provider.Terminates() || v1alpha1.ReadSwitch(node.Annotations, v1alpha1.AnnotationDiscardLocalData) == v1alpha1.On {
		return nil, nil
	}
	var volumes corev1.PersistentVolumeList
	if err := reader.List(ctx, &volumes); err != nil {
		return nil, fmt.Errorf("list the volumes: %w", err)
	}
	var blockers []Blocker
	for i := range volumes.Items {
		if volume := &volumes.Items[i]; volume.Status.Phase == corev1.VolumeBound && volume.Spec.ClaimRef != nil && livesOn(volume, node) {
			blockers = append(blockers, blockOn(v1alpha1.CauseLocalData, "volume "+volume.Name, fmt.Sprintf(
				"it holds claim %s/%s, and exists only on this machine; save its data and delete the claim, or: kubectl annotate node %s %s=true",
				volume.Spec.ClaimRef.Namespace, volume.Spec.ClaimRef.Name, node.Name, v1alpha1.AnnotationDiscardLocalData)))
		}
	}
	return blockers, nil
}

var nodeKeys = []string{"node", "nodeid", "node-id", "nodename", "node-name", "host", "hostname"}

// livesOn tells a volume on the machine from one in its zone, even where the zone has no other node.
func livesOn(volume *corev1.PersistentVolume, node *corev1.Node) bool {
	if volume.Spec.NodeAffinity == nil || volume.Spec.NodeAffinity.Required == nil {
		return false
	}
	required := volume.Spec.NodeAffinity.Required
	// Drivers each have their own key, but either it or its value says that one node is meant.
	namesNode := func(r corev1.NodeSelectorRequirement) bool {
		key := strings.ToLower(path.Base(r.Key))
		return r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1 &&
			(slices.Contains(nodeKeys, key) || r.Values[0] == node.Name || r.Values[0] == node.Labels[corev1.LabelHostname])
	}
	allowsOthers := slices.ContainsFunc(required.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
		return !slices.ContainsFunc(term.MatchExpressions, namesNode) && !slices.ContainsFunc(term.MatchFields, namesNode)
	})
	if allowsOthers && volume.Spec.Local == nil && volume.Spec.HostPath == nil {
		return false
	}
	matches, err := nodeaffinity.NewLazyErrorNodeSelector(required).Match(node)
	return matches && err == nil
}
