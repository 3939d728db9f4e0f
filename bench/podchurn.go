package main

import (
	"context"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	churnInterval = 200 * time.Millisecond
	// churnPods is how many pods of the churn exist at a time. Each lives long enough to become Ready.
	churnPods = 10
)

// podChurn replaces small pods at a steady rate, on each node in turn.
type podChurn struct {
	cluster *benchCluster
	batch   string
	nodes   []*corev1.Node
	// created gives the real rate, which falls short if the API server cannot keep up.
	created atomic.Int64
}

// run goes on until stop is closed, and then deletes its pods.
func (c *podChurn) run(ctx context.Context, stop <-chan struct{}) error {
	ticker := time.NewTicker(churnInterval)
	defer ticker.Stop()
	for i := 0; ; i++ {
		select {
		case <-stop:
			return c.cluster.Client.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace(namespace), client.MatchingLabels{batchLabel: c.batch})
		case <-ticker.C:
		}
		if err := c.cluster.Client.Create(ctx, c.pod(i)); err != nil {
			return err
		}
		c.created.Add(1)
		if i >= churnPods {
			if err := c.cluster.Client.Delete(ctx, c.pod(i-churnPods)); err != nil {
				return err
			}
		}
	}
}

func (c *podChurn) pod(number int) *corev1.Pod {
	pod, node := c.cluster.newPod(c.batch, number), c.nodes[number%len(c.nodes)]
	pod.Spec.NodeName, pod.Spec.NodeSelector[batchLabel] = node.Name, node.Labels[batchLabel]
	// A request this small never takes a node over the threshold, however few nodes share the churn.
	requestCPU(&pod.Spec, 10)
	return pod
}
