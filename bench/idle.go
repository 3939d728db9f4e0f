package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	idleNodes, idlePodsEach, idleEnvVars = 500, 20, 30
	// idleFor is how long a subject idles before its memory is read.
	idleFor = 30 * time.Second
)

// everyFeature marks and matches no node, but every pod event has its node's utilization worked out again.
const everyFeature = `{"spec": {
	"waitForRoom": true, "waitForReplacement": true, "rollBy": "topology.kubernetes.io/zone", "drain": {"surge": true, "reserveRoom": true},
	"underutilized": {"belowPercent": 10, "terminateAfter": "10m"},
	"triggers": [
		{"name": "old", "olderThan": "30d", "action": "Drain"},
		{"name": "kernel", "condition": {"type": "KernelDeadlock", "status": "True"}, "for": "5m", "action": "Drain"}]}}`

// idle measures what a cluster costs in which nothing leaves. Each subject starts once the cluster is full.
func idle(ctx context.Context, s settings) error {
	count := s.scaled(idleNodes)
	fmt.Printf("idle, %d nodes and %d pods with %d env vars each\n", count, count*idlePodsEach, idleEnvVars)
	var ours, theirs float64
	err := withCluster(ctx, true, func(ctx context.Context, l *benchCluster) (err error) {
		ours, err = idleSundown(ctx, l, count)
		return err
	})
	if err != nil || s.karpenter == nil {
		return err
	}
	if err := withCluster(ctx, false, func(ctx context.Context, l *benchCluster) (err error) {
		theirs, err = idlePeer(ctx, l, s.karpenter.subject(), count)
		return err
	}); err != nil {
		return err
	}
	fmt.Printf("  Sundown takes %.2f of Karpenter's memory\n", ours/theirs)
	return nil
}

func idleSundown(ctx context.Context, l *benchCluster, count int) (mebibytes float64, err error) {
	if err := l.install(ctx, "10%"); err != nil {
		return 0, err
	}
	if output, err := l.Kubectl(ctx, "patch", "terminationpolicy", policyName, "--type=merge", "-p", everyFeature).CombinedOutput(); err != nil {
		return 0, fmt.Errorf("%w: %s", err, output)
	}
	nodes, pods, err := l.fill(ctx, count)
	if err != nil {
		return 0, err
	}
	start := time.Now()
	if err := l.start(ctx); err != nil {
		return 0, err
	}
	startUp := time.Since(start)
	// The last of the policy's status writes comes a moment after the last label.
	if err := errors.Join(l.awaitManaged(ctx, nodes), pause(ctx, 5*time.Second)); err != nil {
		return 0, err
	}

	start = time.Now()
	if err := pause(ctx, idleFor); err != nil {
		return 0, err
	}
	requests, auditErr := l.requestsSince(start)
	used, memoryErr := memoryOf(l.controller.PID())
	touched, touch := pods[:min(2000, len(pods))], client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"annotations":{"touched":"yes"}}}`))
	cpu, err := l.controllerCPU(ctx, func() error {
		return inParallel(ctx, 4, touched, func(ctx context.Context, pod *corev1.Pod) error { return l.Client.Patch(ctx, pod, touch) })
	})
	fmt.Printf("  %-9s %s, ready after %.1f s, %.2f ms of CPU a pod event, %d requests in %s beside watches and the lease\n",
		sundown.name, used, startUp.Seconds(), 1000*cpu/float64(len(touched)), len(requests), idleFor)
	return used.resident, errors.Join(err, auditErr, memoryErr)
}

func idlePeer(ctx context.Context, l *benchCluster, peer subject, count int) (mebibytes float64, err error) {
	// It has to run to launch the nodes.
	if err := peer.prepare(ctx, l); err != nil {
		return 0, err
	}
	if _, _, err := l.fill(ctx, count); err != nil {
		return 0, err
	}
	if err := errors.Join(l.peer.Restart(), pause(ctx, 2*idleFor)); err != nil {
		return 0, err
	}
	pid, err := l.peer.PID()
	if err != nil {
		return 0, err
	}
	used, err := memoryOf(pid)
	fmt.Printf("  %-9s %s\n", peer.name, used)
	return used.resident, err
}

// fill adds the nodes and their pods, which come in workloads of ten.
func (l *benchCluster) fill(ctx context.Context, count int) ([]*corev1.Node, []*corev1.Pod, error) {
	batch := l.newBatch()
	nodes, err := l.addNodes(ctx, batch, "idle", count)
	if err != nil {
		return nil, nil, err
	}
	pods, err := l.addPods(ctx, batch, nodes, idlePodsEach, func(i int, pod *corev1.Pod) {
		pod.Labels[workloadLabel] = workloadOf(i)
		for j := range idleEnvVars {
			pod.Spec.Containers[0].Env = append(pod.Spec.Containers[0].Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", j), Value: fmt.Sprintf("%040d", i*j)})
		}
	})
	return nodes, pods, err
}
