package caches

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// trimNode leaves the metadata and the spec whole, since patches are computed from them.
func trimNode(node *corev1.Node) {
	node.Status = corev1.NodeStatus{
		NodeInfo:    corev1.NodeSystemInfo{SystemUUID: node.Status.NodeInfo.SystemUUID, MachineID: node.Status.NodeInfo.MachineID},
		Allocatable: node.Status.Allocatable,
		Conditions:  slices.Clone(slices.DeleteFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type != corev1.NodeReady })),
	}
}
