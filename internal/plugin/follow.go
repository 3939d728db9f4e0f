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

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/await"
	"github.com/sundown-dev/sundown/internal/text"
)

// followOptions holds what the verbs that wait have in common.
type followOptions struct {
	goal goal
	// phase is the one that wait's goal stands for, if any.
	phase v1alpha1.Phase
	// script is nil for the verbs without those flags.
	script *scriptOptions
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
	report := &followReport{Nodes: []followResult{}}
	if f.script == nil || !f.script.output.structured() {
		return a.followInto(ctx, args, f, report)
	}
	progress := *a
	progress.Out = a.ErrOut
	err := progress.followInto(ctx, args, f, report)
	return cmp.Or(encode(a.Out, f.script.output, *report), err)
}

func (a *app) followInto(ctx context.Context, args []string, f followOptions, report *followReport) error {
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
	if f.script != nil {
		nodes, missing, err = a.narrow(f.script, nodes, missing)
	} else {
		// A script would otherwise go on to restart a machine that was never drained.
		err = requireAll(nodes, missing)
	}
	if report.addMissing(missing); err != nil {
		return err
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
	w, err := await.Start(ctx, t.sources(c, f), t.observe)
	if err != nil {
		return err
	}
	defer report.addFollowed(t)
	defer w.Stop()
	if f.request == nil && f.phase != v1alpha1.PhaseUnderutilized {
		a.warnOfNodesThatStay(nodes)
	}
	if c.knownLeaderless(ctx) {
		printLine(a.ErrOut, "Warning: "+noLeader)
	}
	// The display starts after the last request, and many take a while.
	if f.request != nil && !f.noWait && len(nodes) > 1 {
		printLine(a.ErrOut, fmt.Sprintf("Requesting the %s of %d nodes", f.what(), len(nodes)))
	}
	refused := each(nodes, func(node *corev1.Node) error {
		if f.request == nil {
			return nil
		}
		err := f.request(ctx, c, node, nodes)
		if err != nil {
			t.drop(node)
			report.addFailed(node, err)
		} else if f.noWait {
			printLine(a.Out, "node/"+node.Name+" "+f.what()+" requested")
		}
		return err
	})
	// The others may take hours, so report failures now. After Ctrl-C, they show which nodes were not requested.
	if refused != nil {
		a.printError(refused)
	}
	if len(t.followed) == 0 && ctx.Err() == nil {
		return exit(ExitError)
	}

	code, err := a.watchUntilDone(ctx, c, w, t, f)
	switch {
	case err != nil:
		return err
	case refused != nil && code != ExitInterrupted:
		return exit(ExitError)
	}
	return exit(code)
}

func (a *app) warnOfNodesThatStay(nodes []*corev1.Node) {
	var names []string
	for _, node := range nodes {
		if !isLeaving(node) && !metav1.HasAnnotation(node.ObjectMeta, v1alpha1.AnnotationMaintenance) {
			names = append(names, node.Name)
		}
	}
	if len(names) > 0 {
		printLine(a.ErrOut, "Warning: nobody has asked for the removal of node "+text.List(names, 5)+"; waiting in case somebody does")
	}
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
		if err = a.awaitReplacements(limited, c, gone, t.told); errors.Is(err, context.DeadlineExceeded) {
			printLine(a.ErrOut, fmt.Sprintf("Timed out after %s. The nodes have gone, but not every replacement is Ready; see kubectl sundown status.", f.timeout))
			return ExitTimeout, nil
		}
	}

	switch gone, early, idle := t.deletedNodes(), t.deletedBefore(f.phase), f.request == nil && !t.anyUnderWay(); {
	case ctx.Err() != nil && idle:
		printLine(a.ErrOut, "Stopped watching. No removal is under way.")
		return ExitInterrupted, nil
	case ctx.Err() != nil && f.verb != "":
		printLine(a.ErrOut, "Stopped watching. The "+f.verb+" continues; see kubectl sundown status.")
		return ExitInterrupted, nil
	case len(gone) > 0 && f.verb != "":
		return ExitError, fmt.Errorf("node %s was deleted before its %s", gone[0].Name, f.verb)
	case ctx.Err() != nil && f.replacements:
		printLine(a.ErrOut, "Stopped watching. The roll continues: follow it with kubectl sundown status -w, or stop it with kubectl sundown cancel.")
		return ExitInterrupted, nil
	case ctx.Err() != nil:
		printLine(a.ErrOut, "Stopped watching. The removal continues: follow it with kubectl sundown wait, or stop it with kubectl sundown cancel.")
		return ExitInterrupted, nil
	case early != nil:
		return ExitError, early
	case errors.Is(err, context.DeadlineExceeded):
		line := fmt.Sprintf("Timed out after %s.", f.timeout)
		if !idle {
			line += " The " + f.what() + " continues."
		}
		printLine(a.ErrOut, line)
		for _, line := range t.describeRemaining() {
			printLine(a.ErrOut, line)
		}
		return ExitTimeout, nil
	case t.anyCancelled():
		return ExitCancelled, err
	}
	return ExitOK, err
}

// sources watch the nodes and, unless nothing is going to be shown, their pods, their Events and any roll.
func (t *tracker) sources(c *cluster, o followOptions) source {
	var names []string
	for _, f := range t.followed {
		names = append(names, f.node.Name)
	}
	if o.noWait {
		return c.nodesNamed(names)
	}
	// Events about objects with no namespace are kept in the default one.
	events := await.Objects[client.Object](c, &corev1.EventList{}, client.InNamespace(metav1.NamespaceDefault), client.MatchingFields{"involvedObject.kind": "Node"})
	all := []source{c.nodesNamed(names), t.source(c, names), ifPermitted(events, func() {})}
	if o.replacements {
		// Each request says so if the policies cannot be read.
		all = append(all, ifPermitted(await.Objects[client.Object](c, &v1alpha1.TerminationPolicyList{}), func() {}))
	}
	return await.Merge(all...)
}
