package main

import (
	"cmp"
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

	"github.com/sundown-dev/sundown/await"
	"github.com/sundown-dev/sundown/hack/localcluster/kubelet"
)

// layout fills the cluster for one run, and returns the nodes to remove.
type layout func(context.Context, *benchCluster) ([]*corev1.Node, error)

// compareSubjects times each subject from the delete until the Nodes are gone.
func compareSubjects(title string, lay layout) func(context.Context, settings) error {
	return func(ctx context.Context, s settings) error {
		fmt.Println(title)
		medians := map[string]float64{}
		for _, subject := range slices.Concat([]subject{floor}, s.peers(), []subject{sundown}) {
			var runs, requests, cpu []float64
			if err := withCluster(ctx, false, func(ctx context.Context, l *benchCluster) error {
				err := subject.prepare(ctx, l)
				for err == nil && len(runs) < s.repeats {
					var took time.Duration
					var spent cost
					took, err = timeRemoval(ctx, l, subject, func(ctx context.Context, l *benchCluster) ([]*corev1.Node, error) {
						nodes, err := lay(ctx, l)
						if err == nil {
							spent, err = l.costSoFar(ctx)
						}
						return nodes, err
					})
					if err == nil {
						spent, err = l.costSince(ctx, spent)
					}
					runs, requests, cpu = append(runs, took.Seconds()), append(requests, spent.requests), append(cpu, spent.cpu)
				}
				return err
			}); err != nil {
				return fmt.Errorf("%s: %w", subject.name, err)
			}
			medians[subject.name] = median(runs)
			fmt.Printf("  %-9s %6.2f s   runs: %.2f\n", subject.name, medians[subject.name], runs)
			if subject.name == sundown.name {
				fmt.Printf("  It sends %.0f requests, and uses %.1f s of CPU\n", median(requests), median(cpu))
			}
		}
		fastest := slices.MinFunc(s.peers(), func(a, b subject) int { return cmp.Compare(medians[a.name], medians[b.name]) })
		fmt.Printf("  Sundown takes %.2f of the floor, and %.2f of the fastest peer, %s\n",
			medians[sundown.name]/medians[floor.name], medians[sundown.name]/medians[fastest.name], fastest.name)
		return nil
	}
}

func timeRemoval(ctx context.Context, l *benchCluster, subject subject, lay layout) (time.Duration, error) {
	nodes, err := lay(ctx, l)
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	w, err := await.Start(ctx, await.Objects[*corev1.Node](l.Client, &corev1.NodeList{}))
	if err != nil {
		return 0, err
	}
	defer w.Stop()
	var uids []types.UID
	for _, node := range nodes {
		uids = append(uids, node.UID)
	}

	start, removed := time.Now(), make(chan error, 1)
	go func() {
		err := subject.remove(ctx, l, nodes)
		if removed <- err; err != nil {
			cancel()
		}
	}()
	_, err = w.Until(ctx, await.Deleted[*corev1.Node](uids...))
	took := time.Since(start)
	return took, errors.Join(<-removed, err)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func plainPods(nodeCount, podsEach int) layout {
	return func(ctx context.Context, l *benchCluster) ([]*corev1.Node, error) {
		batch := l.newBatch()
		nodes, err := l.addNodes(ctx, batch, "leaving", nodeCount)
		if err == nil {
			_, err = l.addPods(ctx, batch, nodes, podsEach, nil)
		}
		return nodes, err
	}
}

func budgetedReplicas(ctx context.Context, l *benchCluster) ([]*corev1.Node, error) {
	const replicas = 10
	batch := l.newBatch()
	nodes, err := l.addNodes(ctx, batch, "leaving", 1)
	if err != nil {
		return nil, err
	}
	pod := template(batch)
	pod.Annotations = map[string]string{kubelet.StartAfter: "2s"}
	if err := l.addDeployment(ctx, batch, replicas, pod); err != nil {
		return nil, err
	}
	if err := l.addBudget(ctx, batch, replicas, policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.FromInt32(1))}); err != nil {
		return nil, err
	}
	_, err = l.addNodes(ctx, batch, "spare", 1)
	return nodes, err
}

// addBudget returns once it counts so many healthy pods.
func (l *benchCluster) addBudget(ctx context.Context, batch string, healthy int32, spec policyv1.PodDisruptionBudgetSpec) error {
	spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{batchLabel: batch}}
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: batch}, Spec: spec}
	if err := l.Client.Create(ctx, budget); err != nil {
		return err
	}
	_, err := await.For(ctx, await.Objects[*policyv1.PodDisruptionBudget](l.Client, &policyv1.PodDisruptionBudgetList{}),
		func(s await.State[*policyv1.PodDisruptionBudget]) (bool, error) {
			seen := s.Objects[budget.UID]
			return seen != nil && seen.Status.CurrentHealthy == healthy, nil
		})
	return err
}
