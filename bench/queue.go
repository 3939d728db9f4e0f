package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/hack/localcluster"
)

// queue shows whether a node costs more in a long queue.
func queue(ctx context.Context, _ settings) error {
	fmt.Println("empty nodes in one kubectl delete, under maxConcurrent: 10")
	inOneCommand := subject{remove: func(ctx context.Context, l *benchCluster, nodes []*corev1.Node) error {
		// It exits 1 either way, so its answers are counted.
		output, _ := l.Kubectl(ctx, "delete", "nodes", "-l", batchLabel+"="+nodes[0].Labels[batchLabel]).CombinedOutput()
		if converted := strings.Count(string(output), string(v1alpha1.ReasonTerminationStarted)); converted != len(nodes) {
			return fmt.Errorf("%d of %d deletes were converted", converted, len(nodes))
		}
		return nil
	}}
	return withCluster(ctx, true, func(ctx context.Context, l *benchCluster) error {
		if err := errors.Join(l.install(ctx, "10"), l.start(ctx)); err != nil {
			return err
		}
		for _, count := range []int{100, 1000} {
			var start time.Time
			took, err := timeRemoval(ctx, l, inOneCommand, func(ctx context.Context, l *benchCluster) ([]*corev1.Node, error) {
				defer func() { start = time.Now() }()
				return l.addNodes(ctx, l.newBatch(), "queued", count)
			})
			requests, auditErr := l.requestsSince(start)
			if err := errors.Join(err, auditErr); err != nil {
				return err
			}
			all := len(requests)
			writes := slices.DeleteFunc(requests, func(r localcluster.Request) bool { return r.Resource != "nodes" || r.Verb != "patch" })
			fmt.Printf("  %4d nodes: gone after %.0f s; for each, %.1f writes to the Node and %.1f requests in all\n",
				count, took.Seconds(), float64(len(writes))/float64(count), float64(all)/float64(count))
		}
		return nil
	})
}

// burst shows whether the webhook keeps up when every delete comes at the same instant.
func burst(ctx context.Context, s settings) error {
	const count = 1000
	fmt.Printf("%d deletes in parallel, with two replicas, under maxConcurrent: 10\n", count)
	for range s.repeats {
		if err := withCluster(ctx, false, func(ctx context.Context, l *benchCluster) error {
			if err := errors.Join(l.install(ctx, "10"), l.start(ctx)); err != nil {
				return err
			}
			if _, err := l.StartController(ctx); err != nil {
				return err
			}
			nodes, err := l.addNodes(ctx, l.newBatch(), "queued", count)
			if err != nil {
				return err
			}
			var failures []error
			var took time.Duration
			spent, err := l.cpuDuring(ctx, func() error {
				start := time.Now()
				failures = l.unconverted(ctx, nodes)
				took = time.Since(start)
				return ctx.Err()
			})
			fmt.Printf("  %d failed, all answered after %.1f s; %s\n", len(failures), took.Seconds(), spent)
			if len(failures) > 0 {
				fmt.Printf("    the first: %v\n", failures[0])
			}
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}

// unconverted deletes the nodes all at once, and returns the answers that were no conversion.
func (l *benchCluster) unconverted(ctx context.Context, nodes []*corev1.Node) []error {
	answers := make([]error, len(nodes))
	var deletes sync.WaitGroup
	for i, node := range nodes {
		deletes.Go(func() { answers[i] = l.Client.Delete(ctx, node) })
	}
	deletes.Wait()
	return slices.DeleteFunc(answers, func(answer error) bool { return apierrors.ReasonForError(answer) == v1alpha1.ReasonTerminationStarted })
}
