package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/await"
	"github.com/sundown-dev/sundown/hack/localcluster"
)

const (
	unrelatedEvents = 200
	// unrelatedInterval keeps the work queue from merging what the events cause.
	unrelatedInterval = 20 * time.Millisecond
)

// unrelated measures what events cost that concern none of the waiting nodes, though they are in the same namespace.
func unrelated(ctx context.Context, s settings) error {
	count := s.scaled(300)
	fmt.Printf("the leader's CPU seconds for %d unrelated events of each kind, with none and with %d nodes blocked by a budget\n", unrelatedEvents, count)
	return withCluster(ctx, true, func(ctx context.Context, l *benchCluster) error {
		if err := errors.Join(l.installWith(ctx, "100%", &v1alpha1.UnderutilizedSpec{}), l.start(ctx)); err != nil {
			return err
		}
		nodes, err := l.addGuarded(ctx, count)
		if err != nil {
			return err
		}
		others, err := l.addGuarded(ctx, 2)
		if err != nil {
			return err
		}
		quiet, err := l.costOfEvents(ctx, s, others)
		if err != nil {
			return err
		}
		if err := errors.Join(removeWithSundown(ctx, l, nodes), l.awaitBlocked(ctx, nodes, v1alpha1.CauseDisruptionBudget)); err != nil {
			return err
		}
		if _, err := l.awaitIdle(ctx); err != nil {
			return err
		}
		start := time.Now()
		busy, err := l.costOfEvents(ctx, s, others)
		requests, auditErr := l.requestsSince(start)
		if err := errors.Join(err, auditErr); err != nil {
			return err
		}
		for _, kind := range eventKinds {
			fmt.Printf("  %-7s %.2f, then %.2f: %.1f times\n", kind, quiet[kind], busy[kind], busy[kind]/quiet[kind])
		}
		writes := slices.DeleteFunc(requests, func(r localcluster.Request) bool { return r.Resource != "nodes" || r.Verb != "patch" })
		fmt.Printf("  %d writes meanwhile to the blocked nodes, and to the marked ones where the pods came and went\n", len(writes))
		return nil
	})
}

// addGuarded adds nodes of three pods each, behind one budget that has their batch's name and allows nothing.
func (l *benchCluster) addGuarded(ctx context.Context, count int) ([]*corev1.Node, error) {
	nodes, err := plainPods(count, 3)(ctx, l)
	if err != nil {
		return nil, err
	}
	pods := int32(3 * count)
	return nodes, l.addBudget(ctx, nodes[0].Labels[batchLabel], pods, policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt32(pods))})
}

var eventKinds = []string{"nodes", "pods", "budgets"}

// costOfEvents returns the median CPU seconds for each kind. The nodes' batch has a budget of its name.
func (l *benchCluster) costOfEvents(ctx context.Context, s settings, nodes []*corev1.Node) (map[string]float64, error) {
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: nodes[0].Labels[batchLabel]}}
	patch := func(object client.Object, format string, i int) error {
		return l.Client.Patch(ctx, object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, i)))
	}
	churn := podChurn{cluster: l, batch: l.newBatch(), nodes: nodes}
	events := map[string]func(int) error{
		"nodes": func(i int) error {
			return patch(nodes[0].DeepCopy(), `{"metadata":{"annotations":{"touched":"%d"}}}`, i)
		},
		"budgets": func(i int) error { return patch(budget, `{"spec":{"minAvailable":%d}}`, i+10) },
		"pods": func(i int) error {
			if i%2 == 0 {
				return l.Client.Create(ctx, churn.pod(i))
			}
			return l.Client.Delete(ctx, churn.pod(i-1))
		},
	}
	medians := map[string]float64{}
	for _, kind := range eventKinds {
		var runs []float64
		for run := range s.repeats {
			cpu, err := l.controllerCPU(ctx, func() (err error) {
				for i := 0; i < unrelatedEvents && err == nil; i++ {
					err = errors.Join(events[kind](run*unrelatedEvents+i), pause(ctx, unrelatedInterval))
				}
				_, idleErr := l.awaitIdle(ctx)
				return errors.Join(err, idleErr)
			})
			if runs = append(runs, cpu); err != nil {
				return nil, err
			}
		}
		medians[kind] = median(runs)
	}
	return medians, nil
}

// awaitBlocked returns once each of the nodes has shown that cause.
func (l *benchCluster) awaitBlocked(ctx context.Context, nodes []*corev1.Node, cause v1alpha1.Cause) error {
	_, err := await.For(ctx, await.Objects[*corev1.Node](l.Client, &corev1.NodeList{}, client.MatchingLabels{v1alpha1.LabelBlockedBy: string(cause)}),
		func(s await.State[*corev1.Node]) (bool, error) {
			return len(s.Objects) >= len(nodes) && !slices.ContainsFunc(nodes, func(n *corev1.Node) bool { return s.Objects[n.UID] == nil }), nil
		})
	return err
}
