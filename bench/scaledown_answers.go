package main

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

const answersPodsEach, answersZones = 5, 3

// scaleDownAnswers shows how the cost of the fit check grows with the cluster, where pods constrain each other.
func scaleDownAnswers(ctx context.Context, s settings) error {
	fmt.Printf("controller CPU to answer all due nodes, each with %d pods that have anti-affinity and spread\n", answersPodsEach)
	var previous float64
	for _, size := range []int{100, 200, 400} {
		count := s.scaled(size)
		var cpus, seconds []float64
		var last answers
		for range s.repeats {
			// Each run has a cluster of its own, so that none gains from answers that the controller has cached.
			if err := withCluster(ctx, false, func(ctx context.Context, l *benchCluster) (err error) {
				var cpu float64
				cpu, last, err = l.measureAnswers(ctx, count)
				cpus, seconds = append(cpus, cpu), append(seconds, last.seconds)
				return err
			}); err != nil {
				return fmt.Errorf("%d nodes: %w", count, err)
			}
		}
		growth := ""
		if previous > 0 {
			growth = fmt.Sprintf(", %.1f times the row above", median(cpus)/previous)
		}
		previous = median(cpus)
		fmt.Printf("  %4d nodes: %.2f CPU s%s; answered after %s; marked nodes: %s   runs: %.2f\n",
			count, median(cpus), growth, formatSeconds(median(seconds)), last.blockers, cpus)
	}
	return nil
}

func (l *benchCluster) measureAnswers(ctx context.Context, count int) (cpu float64, result answers, err error) {
	if err := l.installWith(ctx, "10%", markOnly(v1alpha1.DefaultBelowPercent)); err != nil {
		return 0, answers{}, err
	}
	nodes, err := l.addConstrainedPool(ctx, count)
	if err != nil {
		return 0, answers{}, err
	}
	if err := l.start(ctx); err != nil {
		return 0, answers{}, err
	}
	if err := l.awaitMarked(ctx, nodes); err != nil {
		return 0, answers{}, err
	}
	cpu, err = l.controllerCPU(ctx, func() (err error) {
		if result, err = l.timeAnswers(ctx, policyName, nodes); err != nil {
			return err
		}
		// Writing the answers can wake the controller again, and that work is part of their cost.
		idle, err := l.awaitIdle(ctx)
		if err == nil && !idle {
			fmt.Printf("  %4d nodes: the controller did not go idle, so its CPU time is a lower bound\n", count)
		}
		return err
	})
	return cpu, result, err
}

// addConstrainedPool adds nearly empty nodes that cannot go, because one workload has a replica on each. Resources
// rule out no node, so the fit check has to evaluate the constraints.
func (l *benchCluster) addConstrainedPool(ctx context.Context, count int) ([]*corev1.Node, error) {
	batch := l.newBatch()
	nodes, err := l.addNodes(ctx, batch, "marked", count, func(i int, node *corev1.Node) {
		node.Labels[corev1.LabelTopologyZone] = fmt.Sprint("zone-", i%answersZones)
	})
	if err != nil {
		return nil, err
	}
	_, err = l.addPods(ctx, batch, nodes, answersPodsEach, func(i int, pod *corev1.Pod) {
		// Each round over the nodes has its own workloads, so that two replicas never share a node.
		workload := fmt.Sprint(workloadOf(i%count), "-", i/count)
		if i < count {
			workload = "on-every-node"
		}
		pod.Labels[workloadLabel] = workload
		replicas := &metav1.LabelSelector{MatchLabels: map[string]string{workloadLabel: workload}}
		pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: replicas}},
		}}
		pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: replicas,
		}}
	})
	return nodes, err
}
