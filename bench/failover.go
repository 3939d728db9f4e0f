package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/await"
	"github.com/sundown-dev/sundown/drain"
)

// failover times how soon a new leader goes on with the running drains, behind which a long queue waits.
func failover(ctx context.Context, s settings) error {
	const running = 5
	count := s.scaled(2000)
	fmt.Printf("a new leader, with %d nodes draining and %d queued: seconds from its election until each drain has evicted a pod\n", running, count)
	return withCluster(ctx, false, func(ctx context.Context, l *benchCluster) error {
		if err := errors.Join(l.install(ctx, fmt.Sprint(running)), l.start(ctx)); err != nil {
			return err
		}
		// Each run lifts the budget of one batch of pods, and the last batch keeps the drains running.
		nodes, err := l.addNodes(ctx, l.newBatch(), "running", running)
		var batches []string
		for err == nil && len(batches) <= s.repeats {
			batch := l.newBatch()
			batches = append(batches, batch)
			_, err = l.addPods(ctx, batch, nodes, 1, func(_ int, pod *corev1.Pod) { pod.Spec.NodeSelector = nil })
			err = errors.Join(err, l.addBudget(ctx, batch, running, policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt32(running))}))
		}
		if err := errors.Join(err, removeWithSundown(ctx, l, nodes), l.awaitBlocked(ctx, nodes, v1alpha1.CauseDisruptionBudget)); err != nil {
			return err
		}
		queued, err := l.addNodes(ctx, l.newBatch(), "queued", count)
		for some := range slices.Chunk(queued, 100) {
			err = cmp.Or(err, removeWithSundown(ctx, l, some))
		}
		if err := errors.Join(err, l.awaitBlocked(ctx, queued, v1alpha1.CauseConcurrency)); err != nil {
			return err
		}
		var runs []float64
		for _, batch := range batches[:s.repeats] {
			took, err := l.timeTakeover(ctx, batch, running)
			if runs = append(runs, took.Seconds()); err != nil {
				return err
			}
		}
		fmt.Printf("  %.2f s   runs: %.2f\n", median(runs), runs)
		return nil
	})
}

// timeTakeover kills the leader beside a standby, and lifts the batch's budget while nobody leads.
func (l *benchCluster) timeTakeover(ctx context.Context, batch string, pods int) (time.Duration, error) {
	leader := l.controller
	if err := l.start(ctx); err != nil {
		return 0, err
	}
	leader.Kill()
	if err := l.Client.Delete(ctx, &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: batch}}); err != nil {
		return 0, err
	}
	_, err := await.For(ctx, await.Objects[*corev1.Pod](l.Client, &corev1.PodList{}, client.MatchingLabels{batchLabel: batch}),
		func(s await.State[*corev1.Pod]) (bool, error) {
			evicted := len(s.Gone)
			for _, pod := range s.Objects {
				if !drain.Ready(pod) || pod.DeletionTimestamp != nil {
					evicted++
				}
			}
			return evicted == pods, nil
		})
	done := time.Now()
	var lease coordinationv1.Lease
	if err := errors.Join(err, l.Client.Get(ctx, client.ObjectKey{Namespace: v1alpha1.DefaultNamespace, Name: v1alpha1.LeaseName}, &lease)); err != nil {
		return 0, err
	}
	if lease.Spec.AcquireTime == nil {
		return 0, errors.New("the Lease does not say when it was acquired")
	}
	return done.Sub(lease.Spec.AcquireTime.Time), nil
}
