package main

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/sundown-dev/sundown/api/v1alpha1"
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
