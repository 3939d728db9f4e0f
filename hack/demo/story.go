package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	policyv1 "k8s.io/api/policy/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/hack/localcluster"
)

// runSteps runs the demo: a drain is blocked and cancelled, a node leaves on request, then another automatically.
func runSteps(ctx context.Context, cluster *localcluster.Cluster) error {
	for _, act := range []func(context.Context, *localcluster.Cluster) error{blockAndCancel, removeOnRequest, removeAutomatically} {
		if err := act(ctx, cluster); err != nil {
			return err
		}
	}
	return nil
}

func blockAndCancel(ctx context.Context, cluster *localcluster.Cluster) error {
	fmt.Print("1. While the PodDisruptionBudget allows no eviction, a drain waits, says why, and can be cancelled.\n\n")
	if err := setMaxUnavailable(ctx, cluster, 0); err != nil {
		return err
	}
	if err := follow(ctx, cluster, aNodeIsBlocked, "delete", "node", workers[0]); err != nil {
		return err
	}
	if err := kubectl(ctx, cluster, "sundown", "status"); err != nil {
		return err
	}
	return kubectl(ctx, cluster, "sundown", "cancel", workers[0])
}

func removeOnRequest(ctx context.Context, cluster *localcluster.Cluster) error {
	fmt.Print("2. When it allows one again, the pods move one at a time, and then the node goes.\n\n")
	if err := setMaxUnavailable(ctx, cluster, 1); err != nil {
		return err
	}
	return follow(ctx, cluster, aNodeIsGone, "delete", "node", workers[0])
}

func removeAutomatically(ctx context.Context, cluster *localcluster.Cluster) error {
	fmt.Print("3. The two workers that are left are underutilized, so one is removed automatically.\n\n")
	return follow(ctx, cluster, aNodeIsGone, "patch", "terminationpolicy", "workers", "--type=merge",
		"-p", `{"spec":{"underutilized":{"terminateAfter":"2s","minNodeAge":"0s"}}}`)
}

// setMaxUnavailable changes the budget, and waits until its status says so.
func setMaxUnavailable(ctx context.Context, cluster *localcluster.Cluster, pods int32) error {
	if err := kubectl(ctx, cluster, "patch", "pdb", app, "-n", namespace, "-p", fmt.Sprintf(`{"spec":{"maxUnavailable":%d}}`, pods)); err != nil {
		return err
	}
	return awaitBudget(ctx, cluster, func(b *policyv1.PodDisruptionBudget) bool { return b.Status.DisruptionsAllowed == pods })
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
