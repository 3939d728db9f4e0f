package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// blocked counts the requests that waiting costs.
func blocked(ctx context.Context, s settings) error {
	fmt.Println("20 pods blocked by a budget: requests in the minute after the first 30 s")
	for _, subject := range append(s.peers(), sundown) {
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
			fmt.Printf("  %-9s %6.0f\n", subject.name, max(evictions, float64(len(ours))))
			return errors.Join(err, auditErr)
		}); err != nil {
			return err
		}
	}
	return nil
}
