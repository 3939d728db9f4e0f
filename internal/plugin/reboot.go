package plugin

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/await"
	"github.com/sundown-dev/sundown/internal/text"
)

// awaitReboots exists because a node is still Ready for a while after its reboot has been ordered.
func (a *app) awaitReboots(ctx context.Context, c *cluster, nodes []*corev1.Node, timeout time.Duration) error {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	var names, left []string
	for _, node := range nodes {
		if names = append(names, node.Name); !hasRebooted(node) {
			printLine(a.Out, "node/"+node.Name+" has yet to restart and become Ready")
		}
	}
	_, err := await.For(ctx, c.nodesNamed(names), func(s await.State[client.Object]) (bool, error) {
		left = nil
		for _, was := range nodes {
			node, exists := s.Objects[was.UID].(*corev1.Node)
			if !exists {
				return false, fmt.Errorf("node %s was deleted before it came back", was.Name)
			}
			if !hasRebooted(node) {
				left = append(left, node.Name)
			}
		}
		return len(left) == 0, nil
	})
	if errors.Is(err, context.DeadlineExceeded) {
		printLine(a.ErrOut, fmt.Sprintf("Timed out after %s. Node %s has not restarted since its drain, or is not Ready. The maintenance continues.", timeout, text.List(left, 10)))
		return exit(ExitTimeout)
	}
	return err
}

// hasRebooted is true of a node that is not under maintenance, since there is then nothing to wait for.
func hasRebooted(node *corev1.Node) bool {
	state, _ := v1alpha1.ReadState(node) // the detail reports an unreadable record
	return !inMaintenance(node) || (state.KeptDrained() && state.Removal.BootID != node.Status.NodeInfo.BootID && v1alpha1.NodeReady(node))
}
