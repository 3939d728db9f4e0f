package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/await"
)

const (
	requestDueNodes, requestPendingPods = 200, 2000
	// A busy node's pods request more than poolBelowPercent, so it is never marked.
	busyPods, busyPodMilliCPU = 30, 200
)

// scaleDownRequest shows whether Pending pods that have nothing to do with a node delay its requested delete.
func scaleDownRequest(ctx context.Context, s settings) error {
	count, pending := s.scaled(requestDueNodes), s.scaled(requestPendingPods)
	fmt.Printf("a requested delete of a node with %d pods, with waitForRoom, beside %d due nodes that cannot go\n", busyPods, count)
	return withCluster(ctx, false, func(ctx context.Context, l *benchCluster) error {
		busy, err := l.prepareRequests(ctx, count, 2*s.repeats)
		if err != nil {
			return err
		}
		if err := l.measureRequests(ctx, 0, busy[:s.repeats]); err != nil {
			return err
		}
		if err := l.addPendingPods(ctx, pending); err != nil {
			return err
		}
		return l.measureRequests(ctx, pending, busy[s.repeats:])
	})
}

// prepareRequests returns the busy nodes. All are added before scale-down is on, which would take one that is still empty.
func (l *benchCluster) prepareRequests(ctx context.Context, dueCount, busyCount int) ([]*corev1.Node, error) {
	if err := l.installWith(ctx, "10%", markOnly(poolBelowPercent)); err != nil {
		return nil, err
	}
	if err := l.editPolicy(ctx, policyName, func(spec *v1alpha1.TerminationPolicySpec) { spec.WaitForRoom = true }); err != nil {
		return nil, err
	}
	due, err := l.addPoolWithoutRoom(ctx, dueCount)
	if err != nil {
		return nil, err
	}
	pool := due[0].Labels[batchLabel]
	busy, err := l.addNodes(ctx, pool, "busy", busyCount)
	if err != nil {
		return nil, err
	}
	if _, err := l.addPods(ctx, l.newBatch(), busy, busyPods, func(i int, pod *corev1.Pod) {
		pod.Labels[workloadLabel], pod.Spec.NodeSelector[batchLabel] = workloadOf(i), pool
		requestCPU(&pod.Spec, busyPodMilliCPU)
	}); err != nil {
		return nil, err
	}
	if err := l.start(ctx); err != nil {
		return nil, err
	}
	if err := l.awaitManaged(ctx, busy); err != nil {
		return nil, err
	}
	if err := l.awaitMarked(ctx, due); err != nil {
		return nil, err
	}
	result, err := l.timeAnswers(ctx, policyName, due)
	if err != nil {
		return nil, err
	}
	fmt.Println("  marked nodes:", result.blockers)
	return busy, nil
}

// addPendingPods adds pods for a pool that has no nodes. It returns once the scheduler has found them unschedulable.
func (l *benchCluster) addPendingPods(ctx context.Context, count int) error {
	batch := l.newBatch()
	pods := make([]*corev1.Pod, count)
	for i := range pods {
		pods[i] = l.newPod(batch, i)
		pods[i].Labels[workloadLabel] = workloadOf(i)
	}
	if err := l.createPods(ctx, pods); err != nil {
		return err
	}
	return l.awaitPods(ctx, batch, count, func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable })
	})
}

// measureRequests deletes the nodes one after another.
func (l *benchCluster) measureRequests(ctx context.Context, pending int, nodes []*corev1.Node) error {
	var started, gone []float64
	for _, node := range nodes {
		idle, err := l.awaitIdle(ctx)
		if err != nil {
			return err
		}
		if !idle {
			fmt.Printf("  %4d Pending pods: the controller was not idle before the delete\n", pending)
		}
		times, err := l.timeRequest(ctx, node)
		if err != nil {
			return err
		}
		started, gone = append(started, times.started), append(gone, times.gone)
	}
	fmt.Printf("  %4d Pending pods: left terminable after %s, gone after %s   runs: %.2f and %.2f\n",
		pending, formatSeconds(median(started)), formatSeconds(median(gone)), started, gone)
	return nil
}

// requestTimes are the seconds from a delete until the node has left terminable, and until it is gone.
type requestTimes struct{ started, gone float64 }

func (l *benchCluster) timeRequest(ctx context.Context, node *corev1.Node) (requestTimes, error) {
	w, err := await.Start(ctx, await.Objects[*corev1.Node](l.Client, &corev1.NodeList{}, client.MatchingFields{"metadata.name": node.Name}))
	if err != nil {
		return requestTimes{}, err
	}
	defer w.Stop()
	start, times := time.Now(), requestTimes{started: math.Inf(1), gone: math.Inf(1)}
	if err := sundown.remove(ctx, l, []*corev1.Node{node}); err != nil {
		return requestTimes{}, err
	}
	_, err = within(ctx, measureTimeout, func(ctx context.Context) error {
		if _, err := w.Until(ctx, func(s await.State[*corev1.Node]) (bool, error) {
			seen := s.Objects[node.UID]
			return seen == nil || v1alpha1.PhaseOf(seen).Disruptive(), nil
		}); err != nil {
			return err
		}
		times.started = time.Since(start).Seconds()
		if _, err := w.Until(ctx, await.Deleted[*corev1.Node](node.UID)); err != nil {
			return err
		}
		times.gone = time.Since(start).Seconds()
		return nil
	})
	return times, err
}
