package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/placeholder"
	"github.com/sundown-dev/sundown/internal/text"
)

var errNothingToRelease = errors.New("nothing to release")

func (a *app) release() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "release (NODE... | -l SELECTOR)",
		Short: "Undo all of Sundown's changes to nodes, including its finalizer, without the controller",
		Args:  a.requireNodes,
		RunE:  func(cmd *cobra.Command, args []string) error { return a.runRelease(cmd.Context(), args, force) },
	}
	cmd.Flags().BoolVar(&force, "force", false, "Release even a node whose machine may be terminating, or whose running pods would be lost")
	return cmd
}

// runRelease needs no part of the installation, since it cleans up after one that is broken or gone.
func (a *app) runRelease(ctx context.Context, args []string, force bool) error {
	selected, err := a.selection(args)
	if err != nil {
		return err
	}
	c, err := a.connect()
	if err != nil {
		return err
	}
	nodes, missing, err := c.find(ctx, selected)
	if err != nil {
		return err
	}
	a.warnIfNone(nodes, missing)

	released := sets.New[string]()
	var unsealed []*corev1.Node
	for _, name := range missing {
		unsealed = append(unsealed, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}) // or the next Node of that name would take no pods
	}
	err = each(nodes, func(node *corev1.Node) error {
		var unreadable error
		err := c.edit(ctx, node, func(n *corev1.Node) error {
			if !force {
				if err := c.checkSafeToRelease(ctx, n); err != nil {
					return fmt.Errorf("%w; to release it anyway, add --force", err)
				}
			}
			before := n.DeepCopy()
			if unreadable = v1alpha1.Release(n); equality.Semantic.DeepEqual(before, n) {
				return errNothingToRelease
			}
			return nil
		})
		switch {
		case errors.Is(err, errNothingToRelease):
			printLine(a.Out, "node/"+node.Name+" has nothing to release")
			unsealed = append(unsealed, node) // an earlier Node of its name may be listed
			return nil
		case err == nil && unreadable != nil:
			printLine(a.Out, "node/"+node.Name+" released; its record was unreadable, so check its cordon and load balancer label yourself")
		case err == nil:
			printLine(a.Out, "node/"+node.Name+" released")
		}
		if err == nil {
			released.Insert(node.Name)
			unsealed = append(unsealed, node)
		}
		return err
	})
	err = errors.Join(err, c.unlist(ctx, unsealed))
	if len(released) == 0 {
		return errors.Join(err, notFound(missing))
	}
	if problem := c.deletePlaceholders(ctx, released); problem != nil {
		printLine(a.ErrOut, "Warning: any placeholder pods of these nodes are left: "+problem.Error())
	}
	if leading, _ := c.hasLeader(ctx); leading {
		printLine(a.ErrOut, "Warning: Sundown is running, and will again manage every node that a policy matches; to exclude one, annotate it "+v1alpha1.AnnotationUnmanaged+"=true")
	}
	return errors.Join(err, notFound(missing))
}

// unlist takes the nodes off the SealList. It fails only if one of them is known to be on it.
func (c *cluster) unlist(ctx context.Context, nodes []*corev1.Node) error {
	listed := slices.ContainsFunc(nodes, func(n *corev1.Node) bool { return metav1.HasLabel(n.ObjectMeta, v1alpha1.LabelSealListed) })
	list := &v1alpha1.SealList{}
	err := c.Get(ctx, client.ObjectKey{Name: v1alpha1.SealListName}, list)
	if apierrors.IsNotFound(err) || meta.IsNoMatchError(err) || (err != nil && !listed) {
		return nil
	}
	before := list.DeepCopy()
	for _, node := range nodes {
		delete(list.Nodes, node.Name)
	}
	if len(list.Nodes) < len(before.Nodes) {
		err = c.Patch(ctx, list, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	}
	if err != nil {
		return fmt.Errorf("a node takes no pods while it is in the SealList %s; release it again: %w", v1alpha1.SealListName, err)
	}
	return nil
}

func (c *cluster) deletePlaceholders(ctx context.Context, nodes sets.Set[string]) error {
	var pods corev1.PodList
	err := c.List(ctx, &pods, client.InNamespace(c.namespace), client.HasLabels{v1alpha1.LabelPlaceholder})
	for i := range pods.Items {
		if pod := &pods.Items[i]; nodes.Has(placeholder.NodeOf(pod)) {
			err = errors.Join(err, client.IgnoreNotFound(c.Delete(ctx, pod)))
		}
	}
	return err
}

// checkSafeToRelease returns an error that says what releasing the node would lose, if anything.
func (c *cluster) checkSafeToRelease(ctx context.Context, node *corev1.Node) error {
	if v1alpha1.Committed(node) {
		return errors.New("its removal is committed, so its machine may be terminating, and nothing would finish the removal")
	}
	if _, err := v1alpha1.ReadState(node); err != nil {
		return fmt.Errorf("what was changed on it cannot be undone: %w", err)
	}
	if node.DeletionTimestamp == nil || !v1alpha1.Held(node) {
		return nil
	}
	pods, err := drain.PodsOn(ctx, c, node.Name)
	if err != nil {
		return err
	}
	if pods = slices.DeleteFunc(pods, func(p corev1.Pod) bool { return drain.Finished(&p) || drain.Stays(&p) }); len(pods) > 0 {
		return fmt.Errorf("it has been deleted, so without the finalizer it would disappear at once, with %s still on it", text.Count(len(pods), "running pod"))
	}
	return nil
}
