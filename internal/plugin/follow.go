package plugin

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/await"
)

// followOptions holds what delete and wait have in common.
type followOptions struct {
	// goal is the phase to wait for. Empty means until the Node is deleted.
	goal    v1alpha1.Phase
	timeout time.Duration
	// request, if set, is called for each node once the watch is open.
	request func(ctx context.Context, c *cluster, node *corev1.Node, all []*corev1.Node) error
	noWait  bool
	// replacements is set to wait for those too.
	replacements bool
}

func (a *app) follow(ctx context.Context, args []string, f followOptions) error {
	if f.timeout < 0 {
		return fmt.Errorf("--timeout is %s, and cannot be negative", f.timeout)
	}
	c, selected, err := a.open(args)
	if err != nil {
		return err
	}
	nodes, missing, err := c.find(ctx, selected)
	if err != nil {
		return err
	}
	a.warnIfNone(nodes, missing)
	for _, name := range missing {
		printLine(a.Out, "node/"+name+" not found, so it is gone already")
	}
	if len(nodes) == 0 {
		return nil
	}

	t := newTracker(nodes, f.goal)
	w, err := await.Start(ctx, t.sources(c, f.noWait), t.observe)
	if err != nil {
		return err
	}
	defer w.Stop()
	if c.knownLeaderless(ctx) {
		printLine(a.ErrOut, "Warning: "+noLeader)
	}
	// The display starts after the last request, and many take a while.
	if f.request != nil && !f.noWait && len(nodes) > 1 {
		printLine(a.ErrOut, fmt.Sprintf("Requesting the removal of %d nodes", len(nodes)))
	}
	failed := each(nodes, func(node *corev1.Node) error {
		if f.request == nil {
			return nil
		}
		err := f.request(ctx, c, node, nodes)
		if err != nil {
			t.drop(node)
		} else if f.noWait {
			printLine(a.Out, "node/"+node.Name+" removal requested")
		}
		return err
	})
	// The others may take hours, so report failures now. After Ctrl-C, they show which nodes were not requested.
	if failed != nil {
		a.printError(failed)
	}
	if len(t.followed) == 0 && ctx.Err() == nil {
		return exit(ExitError)
	}

	code, err := a.watchUntilDone(ctx, c, w, t, f)
	switch {
	case err != nil:
		return err
	case failed != nil && code != ExitInterrupted:
		return exit(ExitError)
	}
	return exit(code)
}

func (a *app) watchUntilDone(ctx context.Context, c *cluster, w *await.Watch[client.Object], t *tracker, f followOptions) (ExitCode, error) {
	limited := ctx
	if f.timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, f.timeout)
		defer cancel()
	}
	condition, view := await.None[client.Object](), display(silent{})
	if !f.noWait {
		condition, view = t.done, newDisplay(a.Out)
	}
	t.startDisplay(view)
	_, err := w.Until(limited, condition)
	view.close()
	if gone := t.deletedNodes(); err == nil && f.replacements && !f.noWait && len(gone) > 0 {
		if err = a.awaitReplacements(limited, c, gone); errors.Is(err, context.DeadlineExceeded) {
			printLine(a.ErrOut, fmt.Sprintf("Timed out after %s. The nodes have gone, but not every replacement is Ready; see kubectl sundown status.", f.timeout))
			return ExitTimeout, nil
		}
	}

	switch {
	case ctx.Err() != nil:
		printLine(a.ErrOut, "Stopped watching. The removal continues: follow it with kubectl sundown wait, or stop it with kubectl sundown cancel.")
		return ExitInterrupted, nil
	case errors.Is(err, context.DeadlineExceeded):
		printLine(a.ErrOut, fmt.Sprintf("Timed out after %s. The removal continues.", f.timeout))
		for _, line := range t.describeRemaining() {
			printLine(a.ErrOut, line)
		}
		return ExitTimeout, nil
	case t.anyCancelled():
		return ExitCancelled, err
	}
	return ExitOK, err
}

// sources watch the nodes and, unless nothing is going to be shown, their pods and Events.
func (t *tracker) sources(c *cluster, nodesOnly bool) source {
	var names []string
	for _, f := range t.followed {
		names = append(names, f.node.Name)
	}
	if nodesOnly {
		return c.nodesNamed(names)
	}
	// Events about objects with no namespace are kept in the default one.
	events := await.Objects[client.Object](c, &corev1.EventList{}, client.InNamespace(metav1.NamespaceDefault), client.MatchingFields{"involvedObject.kind": "Node"})
	return await.Merge(c.nodesNamed(names), t.source(c, names), ifPermitted(events, func() {}))
}
