package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/await"
)

// followOptions holds what the verbs that wait have in common.
type followOptions struct {
	goal goal
	// verb names what is asked for, if that is no removal. The nodes then have to exist, and to stay.
	verb string
	// afterReboot is set if every node has to restart before any request is made.
	afterReboot bool
	timeout     time.Duration
	// request, if set, is called for each node once the watch is open.
	request func(ctx context.Context, c *cluster, node *corev1.Node, all []*corev1.Node) error
	noWait  bool
	// replacements is set to wait for those too.
	replacements bool
}

func (f followOptions) what() string { return cmp.Or(f.verb, "removal") }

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
	if f.verb != "" && (len(missing) > 0 || len(nodes) == 0) {
		// A script would otherwise go on to restart a machine that was never drained.
		return cmp.Or(notFound(missing), errors.New("no node matches the selector"))
	}
	a.warnIfNone(nodes, missing)
	for _, name := range missing {
		printLine(a.Out, "node/"+name+" not found, so it is gone already")
	}
	if len(nodes) == 0 {
		return nil
	}

	if f.afterReboot {
		if err := a.awaitReboots(ctx, c, nodes, f.timeout); err != nil {
			return err
		}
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
		printLine(a.ErrOut, fmt.Sprintf("Requesting the %s of %d nodes", f.what(), len(nodes)))
	}
	failed := each(nodes, func(node *corev1.Node) error {
		if f.request == nil {
			return nil
		}
		err := f.request(ctx, c, node, nodes)
		if err != nil {
			t.drop(node)
		} else if f.noWait {
			printLine(a.Out, "node/"+node.Name+" "+f.what()+" requested")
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

	switch gone := t.deletedNodes(); {
	case ctx.Err() != nil && f.verb != "":
		printLine(a.ErrOut, "Stopped watching. The "+f.verb+" continues; see kubectl sundown status.")
		return ExitInterrupted, nil
	case len(gone) > 0 && f.verb != "":
		return ExitError, fmt.Errorf("node %s was deleted before its %s", gone[0].Name, f.verb)
	case ctx.Err() != nil:
		printLine(a.ErrOut, "Stopped watching. The removal continues: follow it with kubectl sundown wait, or stop it with kubectl sundown cancel.")
		return ExitInterrupted, nil
	case errors.Is(err, context.DeadlineExceeded):
		printLine(a.ErrOut, fmt.Sprintf("Timed out after %s. The %s continues.", f.timeout, f.what()))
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
