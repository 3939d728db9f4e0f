package drain

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// location is where a volume keeps its data, as seen from one node.
type location int

const (
	// elsewhere is on other machines, or on none, as with a zone's disk.
	elsewhere location = iota
	onlyHere
	// hereAndElsewhere is on each of several nodes that the volume names.
	hereAndElsewhere
	// whereItIsUsed is for a hostPath volume that names no node, or several.
	whereItIsUsed
)

var nodeKeys = []string{"node", "nodeid", "node-id", "nodename", "node-name", "host", "hostname"}

// locationOf distinguishes a volume on the machine from a zonal one, even if the zone has no other node.
func locationOf(volume *corev1.PersistentVolume, node *corev1.Node) location {
	if volume.Spec.NodeAffinity == nil || volume.Spec.NodeAffinity.Required == nil {
		if volume.Spec.HostPath != nil {
			return whereItIsUsed
		}
		return elsewhere
	}
	if !canAccess(node, volume) {
		return elsewhere
	}
	switch named, onlyNamed := namedNodes(volume.Spec.NodeAffinity.Required, node); {
	case onlyNamed && named > 1 && volume.Spec.HostPath != nil:
		return whereItIsUsed // a directory is not copied between nodes
	case onlyNamed && named > 1:
		return hereAndElsewhere
	case onlyNamed || volume.Spec.Local != nil || volume.Spec.HostPath != nil:
		return onlyHere
	}
	return elsewhere
}

// namedNodes counts the nodes that the selector names, and reports whether it allows no others.
func namedNodes(selector *corev1.NodeSelector, node *corev1.Node) (count int, only bool) {
	var all []corev1.NodeSelectorRequirement
	for _, term := range selector.NodeSelectorTerms {
		all = slices.Concat(all, term.MatchExpressions, term.MatchFields)
	}
	// Drivers each have their own key, but either it or one of its values says that nodes are meant.
	namesNodes := func(r corev1.NodeSelectorRequirement) bool {
		return r.Operator == corev1.NodeSelectorOpIn && (slices.Contains(nodeKeys, strings.ToLower(path.Base(r.Key))) ||
			slices.ContainsFunc(all, func(same corev1.NodeSelectorRequirement) bool {
				return same.Key == r.Key && (slices.Contains(same.Values, node.Name) || slices.Contains(same.Values, node.Labels[corev1.LabelHostname]))
			}))
	}
	var names []string
	for _, term := range selector.NodeSelectorTerms {
		requirements := slices.Concat(term.MatchExpressions, term.MatchFields)
		i := slices.IndexFunc(requirements, namesNodes)
		if i < 0 {
			return 0, false
		}
		names = append(names, requirements[i].Values...)
	}
	slices.Sort(names)
	return len(slices.Compact(names)), true
}

// canAccess reports whether the node matches the volume's required node affinity, which must be set.
func canAccess(node *corev1.Node, volume *corev1.PersistentVolume) bool {
	matches, err := nodeaffinity.NewLazyErrorNodeSelector(volume.Spec.NodeAffinity.Required).Match(node)
	return matches && err == nil
}
