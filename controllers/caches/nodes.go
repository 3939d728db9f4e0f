package caches

import corev1 "k8s.io/api/core/v1"

// trimNode leaves the metadata and the spec whole, since patches are computed from them.
func trimNode(node *corev1.Node) {
	node.Status = corev1.NodeStatus{
		NodeInfo:    corev1.NodeSystemInfo{SystemUUID: node.Status.NodeInfo.SystemUUID, MachineID: node.Status.NodeInfo.MachineID, BootID: node.Status.NodeInfo.BootID},
		Allocatable: node.Status.Allocatable,
		Conditions:  node.Status.Conditions,
	}
}
