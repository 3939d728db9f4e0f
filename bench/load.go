package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/hack/localcluster"
)

// blocked counts the requests that waiting costs.
func blocked(ctx context.Context, _ settings) error {
	fmt.Println("20 pods blocked by a budget: requests in the minute after the first 30 s")
	for _, subject := range []subject{kubectlDrain, sundown} {
		if err := withLab(ctx, true, func(ctx context.Context, l *lab) error {
			if err := subject.prepare(ctx, l); err != nil {
				return err
			}
			nodes, err := plainPods(1, 20)(ctx, l)
			if err != nil {
				return err
			}
			if err := l.addBudget(ctx, nodes[0].Labels[batchLabel], 20, policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt32(20))}); err != nil {
				return err
			}
			// kubectl drain never returns here, so only an error before the end is one.
			ctx, cancel := context.WithCancelCause(ctx)
			defer cancel(nil)
			go func() {
				if err := subject.remove(ctx, l, nodes); err != nil {
					cancel(err)
				}
			}()
			if err := pause(ctx, 30*time.Second); err != nil {
				return context.Cause(ctx)
			}
			start := time.Now()
			evictions, err := increase(
				func() (float64, error) {
					return l.serverMetric(ctx, "apiserver_request_total", `subresource="eviction"`)
				},
				func() error { return pause(ctx, time.Minute) })
			ours, auditErr := l.requestsSince(start)
			fmt.Printf("  %-8s %6.0f\n", subject.name, max(evictions, float64(len(ours))))
			return errors.Join(err, auditErr)
		}); err != nil {
			return err
		}
	}
	return nil
}

// idle measures what a cluster costs in which nothing leaves.
func idle(ctx context.Context, s settings) error {
	const podsEach, envVars, replicas, events = 20, 30, 10, 1000
	nodeCount := 500 * s.scale
	fmt.Printf("idle, %d nodes and %d pods with %d env vars each\n", nodeCount, nodeCount*podsEach, envVars)
	return withLab(ctx, true, func(ctx context.Context, l *lab) error {
		batch := l.newBatch()
		if err := l.install(ctx, "10%"); err != nil {
			return err
		}
		nodes, err := l.addNodes(ctx, batch, "idle", nodeCount)
		if err != nil {
			return err
		}
		pods, err := l.addPods(ctx, batch, nodes, podsEach, func(i int, pod *corev1.Pod) {
			pod.Labels["app"] = fmt.Sprint("app-", i/replicas)
			for j := range envVars {
				pod.Spec.Containers[0].Env = append(pod.Spec.Containers[0].Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", j), Value: fmt.Sprintf("%040d", i*j)})
			}
		})
		if err != nil {
			return err
		}
		start := time.Now()
		if err := l.start(ctx); err != nil {
			return err
		}
		startUp := time.Since(start)
		// The last of the policy's status writes comes a moment after the last label.
		if err := errors.Join(l.awaitManaged(ctx, nodes), pause(ctx, 5*time.Second)); err != nil {
			return err
		}

		start = time.Now()
		if err := pause(ctx, 30*time.Second); err != nil {
			return err
		}
		requests, auditErr := l.requestsSince(start)
		resident, metricErr := l.controllerMetric(ctx, "process_resident_memory_bytes")
		touch := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"annotations":{"touched":"yes"}}}`))
		cpu, err := increase(func() (float64, error) { return l.controllerMetric(ctx, "process_cpu_seconds_total") }, func() error {
			return inParallel(ctx, 4, pods[:events], func(ctx context.Context, pod *corev1.Pod) error { return l.Client.Patch(ctx, pod, touch) })
		})
		fmt.Printf("  resident %.0f MiB, ready after %.1f s, %.2f ms of CPU a pod event, %d requests in 30 s beside watches and the lease\n",
			resident/(1<<20), startUp.Seconds(), 1000*cpu/events, len(requests))
		return errors.Join(err, auditErr, metricErr)
	})
}

// queue shows whether a node costs more in a long queue. Any delete that is not converted fails it.
func queue(ctx context.Context, _ settings) error {
	fmt.Println("empty nodes deleted at once under maxConcurrent: 10")
	return withLab(ctx, true, func(ctx context.Context, l *lab) error {
		if err := errors.Join(l.install(ctx, "10"), l.start(ctx)); err != nil {
			return err
		}
		for _, count := range []int{100, 1000} {
			var start time.Time
			took, err := timeRemoval(ctx, l, sundown, func(ctx context.Context, l *lab) ([]*corev1.Node, error) {
				defer func() { start = time.Now() }()
				return l.addNodes(ctx, l.newBatch(), "queued", count)
			})
			requests, auditErr := l.requestsSince(start)
			if err := errors.Join(err, auditErr); err != nil {
				return err
			}
			all := len(requests)
			writes := slices.DeleteFunc(requests, func(r localcluster.Request) bool { return r.Resource != "nodes" || r.Verb != "patch" })
			fmt.Printf("  %4d nodes: every delete converted, gone after %.0f s, %.1f writes to each Node, %.1f requests each in all\n",
				count, took.Seconds(), float64(len(writes))/float64(count), float64(all)/float64(count))
		}
		return nil
	})
}
