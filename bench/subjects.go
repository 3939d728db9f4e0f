package main

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/await"
	"github.com/sundown-dev/sundown/drain"
)

// subject is a way to remove nodes.
type subject struct {
	name    string
	prepare func(context.Context, *benchCluster) error
	// remove may return before the nodes are gone.
	remove func(context.Context, *benchCluster, []*corev1.Node) error
}

var (
	floor        = subject{"floor", nothing, removeAtTheFloor}
	kubectlDrain = subject{"kubectl", nothing, removeWithKubectl}
	sundown      = subject{"Sundown", func(ctx context.Context, l *benchCluster) error {
		if err := l.install(ctx, "100%"); err != nil {
			return err
		}
		return l.start(ctx)
	}, removeWithSundown}
)

func nothing(context.Context, *benchCluster) error { return nil }

func removeWithSundown(ctx context.Context, l *benchCluster, nodes []*corev1.Node) error {
	return inParallel(ctx, len(nodes), nodes, func(ctx context.Context, node *corev1.Node) error {
		if err := l.Client.Delete(ctx, node); apierrors.ReasonForError(err) != v1alpha1.ReasonTerminationStarted {
			return errors.Join(fmt.Errorf("the delete of node %s was not converted", node.Name), err)
		}
		return nil
	})
}

func removeWithKubectl(ctx context.Context, l *benchCluster, nodes []*corev1.Node) error {
	return inParallel(ctx, 25, nodes, func(ctx context.Context, node *corev1.Node) error {
		for _, args := range [][]string{{"drain", node.Name, "--ignore-daemonsets"}, {"delete", "node", node.Name}} {
			if output, err := l.Kubectl(ctx, args...).CombinedOutput(); err != nil {
				return fmt.Errorf("kubectl %v: %w: %s", args, err, output)
			}
		}
		return nil
	})
}

// removeAtTheFloor only cordons, evicts, watches and deletes: no safety, and no record.
func removeAtTheFloor(ctx context.Context, l *benchCluster, nodes []*corev1.Node) error {
	cordon := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"unschedulable":true}}`))
	turns := make(chan struct{}, 32)
	return inParallel(ctx, len(nodes), nodes, func(ctx context.Context, node *corev1.Node) error {
		if err := l.Client.Patch(ctx, node.DeepCopy(), cordon); err != nil {
			return err
		}
		w, err := await.Start(ctx, await.Objects[*corev1.Pod](l.Client, &corev1.PodList{}, client.MatchingFields{drain.NodeNameField: node.Name}))
		if err != nil {
			return err
		}
		defer w.Stop()
		pods := w.State().List()
		evict := func(ctx context.Context, pod *corev1.Pod) error {
			turns <- struct{}{}
			defer func() { <-turns }()
			return l.Client.SubResource("eviction").Create(ctx, pod, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}})
		}
		// The only pods with a budget are a ReplicaSet's.
		if len(pods) > 0 && pods[0].OwnerReferences[0].Kind == "ReplicaSet" {
			err = evictAsTheBudgetAllows(ctx, l, pods, evict)
		} else {
			err = inParallel(ctx, cap(turns), pods, evict)
		}
		if err == nil {
			_, err = w.Until(ctx, func(s await.State[*corev1.Pod]) (bool, error) { return len(s.Objects) == 0, nil })
		}
		if err != nil {
			return err
		}
		return l.Client.Delete(ctx, node)
	})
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
