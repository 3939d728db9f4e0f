package placement

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Cluster is everything that placement depends on. It may share memory with a cache, and is never written.
type Cluster struct {
	Nodes   []corev1.Node
	Pods    []corev1.Pod
	Claims  []corev1.PersistentVolumeClaim
	Volumes []corev1.PersistentVolume
}

// Read lists the cluster. From a cache it takes no deep copies.
func Read(ctx context.Context, reader client.Reader) (Cluster, error) {
	var (
		nodes   corev1.NodeList
		pods    corev1.PodList
		claims  corev1.PersistentVolumeClaimList
		volumes corev1.PersistentVolumeList
	)
	for _, kind := range []struct {
		name string
		list client.ObjectList
	}{{"nodes", &nodes}, {"pods", &pods}, {"persistent volume claims", &claims}, {"persistent volumes", &volumes}} {
		if err := reader.List(ctx, kind.list, client.UnsafeDisableDeepCopy); err != nil {
			return Cluster{}, fmt.Errorf("list %s: %w", kind.name, err)
		}
	}
	return Cluster{Nodes: nodes.Items, Pods: pods.Items, Claims: claims.Items, Volumes: volumes.Items}, nil
}
