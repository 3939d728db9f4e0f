package plugin

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/await"
)

// undoTimeout is how long a running controller may take to put the nodes back.
const undoTimeout = 15 * time.Second

var errNotLeaving = errors.New("not being removed")

func (a *app) cancel() *cobra.Command {
	return &cobra.Command{
		Use:   "cancel (NODE... | -l SELECTOR)",
		Short: "Stop the removal of nodes, and put them back in service",
		Args:  a.requireNodes,
		RunE:  func(cmd *cobra.Command, args []string) error { return a.runCancel(cmd.Context(), args) },
	}
}

func (a *app) runCancel(ctx context.Context, args []string) error {
	c, selected, err := a.open(args)
	if err != nil {
		return err
	}
	nodes, missing, err := c.find(ctx, selected)
	if err != nil {
		return err
	}
	a.warnIfNone(nodes, missing)

	// Cancel the queued nodes first. Otherwise each freed slot would start another drain.
	var waiting, rest, cancelled []*corev1.Node
	for _, node := range nodes {
		if v1alpha1.PhaseOf(node) == v1alpha1.PhaseTerminable {
			waiting = append(waiting, node)
		} else {
			rest = append(rest, node)
		}
	}
	err = each(append(waiting, rest...), func(node *corev1.Node) error {
		err := c.edit(ctx, node, withdrawRequest)
		switch {
		case errors.Is(err, errNotLeaving):
			printLine(a.Out, "node/"+node.Name+" is not being removed")
			return nil
		case err == nil:
			printLine(a.Out, "node/"+node.Name+" removal cancelled")
			cancelled = append(cancelled, node)
			if state, _ := v1alpha1.ReadState(node); state.Removal != nil && state.Removal.Urgent {
				printLine(a.ErrOut, "Warning: node "+node.Name+" matches an urgent trigger, so it is drained again until that cause is removed")
			}
		}
		return err
	})
	if len(cancelled) > 0 && !c.awaitUndo(ctx, cancelled) {
		printLine(a.ErrOut, "Warning: the controller has not put the nodes back in service yet. It will when it runs. To do that without it, use kubectl sundown release.")
	}
	return errors.Join(err, notFound(missing))
}

func withdrawRequest(node *corev1.Node) error {
	switch {
	case v1alpha1.Committed(node):
		return errors.New("too late to cancel: the removal is committed, and the machine may be terminating already")
	case node.DeletionTimestamp != nil:
		return errors.New("its removal cannot be cancelled: Kubernetes cannot take a deletionTimestamp back")
	case !v1alpha1.PhaseOf(node).Leaving() && !metav1.HasAnnotation(node.ObjectMeta, v1alpha1.AnnotationMaintenance):
		return errNotLeaving
	}
	delete(node.Annotations, v1alpha1.AnnotationMaintenance)
	delete(node.Labels, v1alpha1.LabelPhase)
	delete(node.Annotations, v1alpha1.AnnotationWaitForReplacement)
	v1alpha1.ClearUrgency(node)
	return nil
}

// awaitUndo waits until the controller has ended the removals that the nodes had.
func (c *cluster) awaitUndo(ctx context.Context, nodes []*corev1.Node) bool {
	if c.knownLeaderless(ctx) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, undoTimeout)
	defer cancel()
	var names []string
	for _, node := range nodes {
		names = append(names, node.Name)
	}
	_, err := await.For(ctx, c.nodesNamed(names), func(s await.State[client.Object]) (bool, error) {
		for _, was := range nodes {
			if node, ok := s.Objects[was.UID].(*corev1.Node); ok && !metav1.HasLabel(node.ObjectMeta, v1alpha1.LabelPhase) {
				if state, _ := v1alpha1.ReadState(node); state.Removal != nil {
					return false, nil
				}
			}
		}
		return true, nil
	})
	return err == nil
}
