package localcluster

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// NewNode returns a Ready node with 8 CPUs, 32Gi and room for 110 pods, to edit
// and pass to [Cluster.AddNode]. Its label and annotation maps are not nil.
func NewNode(name string) *corev1.Node {
	now := metav1.Now()
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("8"),
		corev1.ResourceMemory: resource.MustParse("32Gi"),
		corev1.ResourcePods:   resource.MustParse("110"),
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: name,
			Labels: map[string]string{
				corev1.LabelHostname:   name,
				corev1.LabelOSStable:   "linux",
				corev1.LabelArchStable: "amd64",
				// The controller manager would add these, at a moment that no test can foresee.
				"beta.kubernetes.io/os":   "linux",
				"beta.kubernetes.io/arch": "amd64",
			},
			Annotations: map[string]string{},
		},
		Status: corev1.NodeStatus{
			Capacity:    capacity,
			Allocatable: capacity.DeepCopy(),
			NodeInfo:    corev1.NodeSystemInfo{OperatingSystem: "linux", Architecture: "amd64", KubeletVersion: "simulated"},
			Conditions: []corev1.NodeCondition{{
				Type:               corev1.NodeReady,
				Status:             corev1.ConditionTrue,
				Reason:             "KubeletReady",
				LastHeartbeatTime:  now,
				LastTransitionTime: now,
			}},
		},
	}
}

// AddNode creates a node and, if it is Ready, waits until the controller manager
// has lifted the taint that every new node gets. It leaves the result in node.
func (c *Cluster) AddNode(ctx context.Context, node *corev1.Node) error {
	if err := c.Client.Create(ctx, node); err != nil {
		return fmt.Errorf("create node %s: %w", node.Name, err)
	}
	if !awaitsUntaint(node) {
		return nil
	}
	return await(ctx, "node "+node.Name+" to be schedulable", func(ctx context.Context) error {
		// Version 0 starts from the API server's cache, and never expires.
		watch, err := c.Client.Watch(ctx, &corev1.NodeList{}, client.MatchingFields{"metadata.name": node.Name},
			&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
		if err != nil {
			return err
		}
		defer watch.Stop()
		for event := range watch.ResultChan() {
			if seen, ok := event.Object.(*corev1.Node); ok && seen.UID == node.UID {
				if *node = *seen; !awaitsUntaint(node) {
					return nil
				}
			}
		}
		return fmt.Errorf("taints %v", node.Spec.Taints)
	})
}

func awaitsUntaint(node *corev1.Node) bool {
	ready := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
	return ready && slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return t.Key == corev1.TaintNodeNotReady
	})
}
