package main

import (
	"context"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/await"
)

const floorEvictions = 64

// removeAtTheFloor only cordons, evicts, watches and deletes: no safety, and no record. One watch serves all the nodes.
func removeAtTheFloor(ctx context.Context, l *benchCluster, nodes []*corev1.Node) error {
	group, ctx := errgroup.WithContext(ctx)
	left, podsOn := map[string]int{}, map[string][]*corev1.Pod{}
	w, err := await.Start(ctx, await.Objects[*corev1.Pod](l.Client, &corev1.PodList{}, client.MatchingLabels{batchLabel: nodes[0].Labels[batchLabel]}),
		func(e await.Event[*corev1.Pod]) {
			if e.Type != await.Gone || left[e.Object.Spec.NodeName] == 0 {
				return
			}
			name := e.Object.Spec.NodeName
			if left[name]--; left[name] == 0 {
				delete(left, name)
				group.Go(func() error { return l.Client.Delete(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}) })
			}
		})
	if err != nil {
		return err
	}
	defer w.Stop()
	for _, pod := range w.State().Objects {
		podsOn[pod.Spec.NodeName] = append(podsOn[pod.Spec.NodeName], pod)
	}
	turns := make(chan struct{}, floorEvictions)
	for _, node := range nodes {
		left[node.Name] = len(podsOn[node.Name])
		group.Go(func() error { return l.cordonAndEvict(ctx, node, podsOn[node.Name], turns) })
	}
	group.Go(func() error {
		_, err := w.Until(ctx, func(await.State[*corev1.Pod]) (bool, error) { return len(left) == 0, nil })
		return err
	})
	return group.Wait()
}

func (l *benchCluster) cordonAndEvict(ctx context.Context, node *corev1.Node, pods []*corev1.Pod, turns chan struct{}) error {
	if err := l.Client.Patch(ctx, node.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"spec":{"unschedulable":true}}`))); err != nil {
		return err
	}
	evict := func(ctx context.Context, pod *corev1.Pod) error {
		turns <- struct{}{}
		defer func() { <-turns }()
		return l.Client.SubResource("eviction").Create(ctx, pod, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}})
	}
	// The only pods with a budget are a ReplicaSet's.
	if len(pods) > 0 && pods[0].OwnerReferences[0].Kind == "ReplicaSet" {
		return evictAsTheBudgetAllows(ctx, l, pods, evict)
	}
	return inParallel(ctx, cap(turns), pods, evict)
}

func evictAsTheBudgetAllows(ctx context.Context, l *benchCluster, pods []*corev1.Pod, evict func(context.Context, *corev1.Pod) error) error {
	source := await.Objects[*policyv1.PodDisruptionBudget](l.Client, &policyv1.PodDisruptionBudgetList{},
		client.MatchingFields{metav1.ObjectNameField: pods[0].Labels[batchLabel]})
	_, err := await.For(ctx, source, func(s await.State[*policyv1.PodDisruptionBudget]) (bool, error) {
		if budgets := s.List(); len(budgets) == 1 && budgets[0].Status.DisruptionsAllowed > 0 {
			if err := evict(ctx, pods[0]); err == nil {
				pods = pods[1:]
			} else if !apierrors.IsTooManyRequests(err) {
				return false, err
			}
		}
		return len(pods) == 0, nil
	})
	return err
}
