package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// blocked counts the requests that waiting costs.
func blocked(ctx context.Context, s settings) error {
	fmt.Println("20 pods blocked by a budget, in the minute after the first 30 s: a peer's evictions, and all of Sundown's requests")
	var requests float64
	best := math.Inf(1)
	for _, subject := range append(s.peers(), sundown) {
		if err := withCluster(ctx, true, func(ctx context.Context, l *benchCluster) (err error) {
			requests, err = requestsWhileBlocked(ctx, l, subject)
			return err
		}); err != nil {
			return fmt.Errorf("%s: %w", subject.name, err)
		}
		fmt.Printf("  %-9s %6.0f\n", subject.name, requests)
		if subject.name != sundown.name {
			best = min(best, requests)
		}
	}
	fmt.Printf("  Sundown makes %.2f of the best peer's\n", requests/best)
	return nil
}

func requestsWhileBlocked(ctx context.Context, l *benchCluster, subject subject) (float64, error) {
	if err := subject.prepare(ctx, l); err != nil {
		return 0, err
	}
	nodes, err := plainPods(1, 20)(ctx, l)
	if err != nil {
		return 0, err
	}
	batch := nodes[0].Labels[batchLabel]
	if err := l.addBudget(ctx, batch, 20, policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt32(20))}); err != nil {
		return 0, err
	}
	removed := make(chan error, 1)
	go func() {
		_, err := timeRemoval(ctx, l, subject, func(context.Context, *benchCluster) ([]*corev1.Node, error) { return nodes, nil })
		removed <- err
	}()

	if err := pause(ctx, 30*time.Second); err != nil {
		return 0, err
	}
	start := time.Now()
	evictions, err := increase(
		func() (float64, error) {
			return l.serverMetric(ctx, "apiserver_request_total", `subresource="eviction"`)
		},
		func() error { return pause(ctx, time.Minute) })
	ours, auditErr := l.requestsSince(start)
	if err := errors.Join(err, auditErr); err != nil {
		return 0, err
	}

	// A subject that had given up would be the quietest of all, so it has to finish now.
	if len(removed) > 0 {
		return 0, errors.Join(errors.New("the removal ended in spite of the budget"), <-removed)
	}
	if err := l.Client.DeleteAllOf(ctx, &policyv1.PodDisruptionBudget{}, client.InNamespace(namespace)); err != nil {
		return 0, err
	}
	return max(evictions, float64(len(ours))), <-removed
}
