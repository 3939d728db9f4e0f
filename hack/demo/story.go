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
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/hack/localcluster"
)

// play runs the demo: a node leaves on request, then another by itself.
func play(ctx context.Context, cluster *localcluster.Cluster) error {
	if err := follow(ctx, cluster, "delete", "node", workers[0]); err != nil {
		return err
	}
	fmt.Print("\nThe two workers that are left have little to do.\n\n")
	return follow(ctx, cluster, "patch", "terminationpolicy", "workers", "--type=merge",
		"-p", `{"spec":{"underutilized":{"terminateAfter":"2s","minNodeAge":"0s"}}}`)
}

// follow runs kubectl, and tells what follows until a node is gone.
func follow(ctx context.Context, cluster *localcluster.Cluster, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	nodes, err := watchChanges(ctx, cluster.Client, &corev1.NodeList{})
	if err != nil {
		return err
	}
	defer nodes.Stop()
	pods, err := watchChanges(ctx, cluster.Client, &corev1.PodList{}, client.InNamespace(namespace))
	if err != nil {
		return err
	}
	defer pods.Stop()

	s := story{start: time.Now(), told: map[string]string{}}
	if err := kubectl(ctx, cluster, args...); err != nil {
		return err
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
			s.tell("  pod "+obj.Name, podState(obj, gone))
		case *corev1.Node:
			s.tell("node "+obj.Name, nodeState(obj, gone))
			if gone {
				return nil
			}
		default:
			return errors.Join(fmt.Errorf("the watch ended before a node had gone; last seen: %v", s.told), ctx.Err())
		}
	}
}

// kubectl shows a command and its output.
func kubectl(ctx context.Context, cluster *localcluster.Cluster, args ...string) error {
	shown := slices.Clone(args)
	for i, arg := range shown {
		if strings.Contains(arg, `"`) {
			shown[i] = "'" + arg + "'"
		}
	}
	fmt.Println("$ kubectl", strings.Join(shown, " "))
	answer, err := cluster.Kubectl(ctx, args...).CombinedOutput()
	fmt.Printf("%s\n", answer)
	// kubectl exits 1 for a converted delete, so only its answer tells success from failure.
	if strings.Contains(string(answer), string(v1alpha1.ReasonTerminationStarted)) {
		return nil
	}
	return err
}

// story prints a line for each change that is worth one.
type story struct {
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
