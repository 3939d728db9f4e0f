package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/hack/localcluster"
)

// removeNode runs kubectl delete node, and tells what follows until the node is gone.
func removeNode(ctx context.Context, cluster *localcluster.Cluster, node string) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	nodes, err := watchOne(ctx, cluster.Client, &corev1.NodeList{}, client.ObjectKey{Name: node})
	if err != nil {
		return err
	}
	defer nodes.Stop()
	pods, err := cluster.Client.Watch(ctx, &corev1.PodList{}, client.InNamespace(namespace), fromCache())
	if err != nil {
		return fmt.Errorf("watch pods: %w", err)
	}
	defer pods.Stop()

	fmt.Println("$ kubectl delete node", node)
	s := story{node: node, start: time.Now(), told: map[string]string{}}
	// kubectl exits 1 for a converted delete, so only its answer tells success from failure.
	answer, err := cluster.Kubectl(ctx, "delete", "node", node).CombinedOutput()
	fmt.Printf("%s\n", answer)
	if !strings.Contains(string(answer), string(v1alpha1.ReasonTerminationStarted)) {
		return errors.Join(errors.New("the delete started no termination"), err)
	}

	for {
		var event watch.Event
		select {
		case event = <-nodes.ResultChan():
		case event = <-pods.ResultChan():
		}
		gone := event.Type == watch.Deleted
		switch obj := event.Object.(type) {
		case *corev1.Pod:
			s.tell("  pod "+obj.Name, s.podState(obj, gone))
		case *corev1.Node:
			s.tell("node "+node, nodeState(obj, gone))
			if gone {
				return nil
			}
		default:
			return errors.Join(fmt.Errorf("the watch ended while node %s was %q", node, s.told["node "+node]), ctx.Err())
		}
	}
}

// story prints a line for each change that is worth one.
type story struct {
	node  string
	start time.Time
	told  map[string]string
}

func (s story) tell(subject, state string) {
	if state != "" && state != s.told[subject] {
		s.told[subject] = state
		fmt.Printf("%5.1fs  %-26s  %s\n", time.Since(s.start).Seconds(), subject, state)
	}
}

func nodeState(node *corev1.Node, gone bool) string {
	phase := string(v1alpha1.PhaseOf(node))
	switch cause := v1alpha1.BlockedBy(node); {
	case gone:
		return "deleted"
	case cause != "":
		return fmt.Sprintf("%s, blocked by %s", phase, cause)
	case v1alpha1.Sealed(node) && v1alpha1.PhaseOf(node) == v1alpha1.PhaseDraining:
		return phase + ", sealed"
	default:
		return phase
	}
}

func (s story) podState(pod *corev1.Pod, gone bool) string {
	ready := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	switch {
	case gone:
		return "gone"
	case pod.DeletionTimestamp != nil:
		return "evicted, shutting down"
	case ready && pod.Spec.NodeName != s.node:
		return "ready on " + pod.Spec.NodeName
	default:
		return ""
	}
}
