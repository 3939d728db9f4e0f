package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/await"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/hack/localcluster"
)

// follow runs kubectl, and prints what happens to nodes and pods until the condition holds.
func follow(ctx context.Context, cluster *localcluster.Cluster, until await.Condition[client.Object], args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	n := progressPrinter{told: map[string]string{}}
	w, err := await.Start(ctx, await.Merge(
		await.Objects[client.Object](cluster.Client, &corev1.NodeList{}),
		await.Objects[client.Object](cluster.Client, &corev1.PodList{}, client.InNamespace(namespace)),
	), n.observe)
	if err != nil {
		return err
	}
	defer w.Stop()
	if err := kubectl(ctx, cluster, args...); err != nil {
		return err
	}
	if _, err := w.Until(ctx, until); err != nil {
		return fmt.Errorf("%w; last seen: %v", err, n.told)
	}
	fmt.Println()
	return nil
}

func aNodeIsBlocked(s await.State[client.Object]) (bool, error) {
	return slices.ContainsFunc(s.List(), func(obj client.Object) bool {
		node, ok := obj.(*corev1.Node)
		return ok && v1alpha1.BlockedBy(node) == v1alpha1.CauseDisruptionBudget
	}), nil
}

func aNodeIsGone(s await.State[client.Object]) (bool, error) {
	for _, obj := range s.Gone {
		if _, ok := obj.(*corev1.Node); ok {
			return true, nil
		}
	}
	return false, nil
}

// progressPrinter prints a line for each change that is worth one.
type progressPrinter struct {
	// start is zero while the watch delivers the initial state, which is recorded but not printed.
	start time.Time
	told  map[string]string
}

func (n *progressPrinter) observe(e await.Event[client.Object]) {
	switch obj := e.Object.(type) {
	case *corev1.Pod:
		n.printChange("  pod "+obj.Name, podState(obj, e.Type == await.Gone))
	case *corev1.Node:
		n.printChange("node "+obj.Name, nodeState(obj, e.Type == await.Gone))
	}
	if e.Type == await.Synced {
		n.start = time.Now()
	}
}

func (n *progressPrinter) printChange(subject, state string) {
	if state == "" || state == n.told[subject] {
		return
	}
	n.told[subject] = state
	if !n.start.IsZero() {
		fmt.Printf("%5.1fs  %-26s  %s\n", time.Since(n.start).Seconds(), subject, state)
	}
}

func nodeState(node *corev1.Node, gone bool) string {
	phase := v1alpha1.PhaseOf(node).Describe()
	switch cause := v1alpha1.BlockedBy(node); {
	case gone:
		return "deleted"
	case cause != "" && v1alpha1.PhaseOf(node).Leaving():
		return fmt.Sprintf("%s, blocked by %s", phase, cause)
	case v1alpha1.Sealed(node) && v1alpha1.PhaseOf(node) == v1alpha1.PhaseDraining:
		return phase + ", sealed"
	default:
		return phase
	}
}

func podState(pod *corev1.Pod, gone bool) string {
	switch {
	case gone:
		return "gone"
	case pod.DeletionTimestamp != nil:
		return "evicted, shutting down"
	case drain.Ready(pod):
		return "ready on " + pod.Spec.NodeName
	default:
		return ""
	}
}
