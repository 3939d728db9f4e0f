package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
)

const (
	poolPodsEach = 5
	// largePodMilliCPU is over half a node, so that no two such pods share one.
	largePodMilliCPU = 4200
	// poolBelowPercent is above what a large pod and the small ones request.
	poolBelowPercent = 70
)

// addPoolWithoutRoom adds nodes that are marked under poolBelowPercent and cannot go: each has a large pod that fits
// on no other. Small pods do fit.
func (l *benchCluster) addPoolWithoutRoom(ctx context.Context, count int) ([]*corev1.Node, error) {
	batch := l.newBatch()
	nodes, err := l.addNodes(ctx, batch, "marked", count)
	if err != nil {
		return nil, err
	}
	_, err = l.addPods(ctx, batch, nodes, poolPodsEach, func(i int, pod *corev1.Pod) {
		pod.Labels[workloadLabel] = workloadOf(i)
		if i < count {
			requestCPU(&pod.Spec, largePodMilliCPU)
		}
	})
	return nodes, err
}
