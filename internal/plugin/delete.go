package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

type deleteOptions struct {
	now, wait, replacement bool
	timeout                time.Duration
	script                 *scriptOptions
}

func (a *app) delete() *cobra.Command {
	var o deleteOptions
	cmd := &cobra.Command{
		Use:   "delete (NODE... | -l SELECTOR)",
		Short: "Drain and remove nodes, and follow them until they are gone",
		Long:  "Drain and remove nodes, and follow them until they are gone.\n\n" + exitCodes,
		Example: "  kubectl sundown delete worker-1\n  kubectl sundown delete -l pool=old --deadline=30m --timeout=2h\n" +
			"  kubectl sundown delete -l pool=workers --wait-for-replacement",
		Args: a.requireNodes,
		RunE: func(cmd *cobra.Command, args []string) error {
			annotations, err := deadlineAnnotation(cmd)
			if err != nil {
				return err
			}
			if o.now {
				annotations[v1alpha1.AnnotationUrgent] = "true"
			}
			if cmd.Flags().Changed("wait-for-replacement") {
				annotations[v1alpha1.AnnotationWaitForReplacement] = strconv.FormatBool(o.replacement)
			}
			return a.follow(cmd.Context(), args, followOptions{
				goal: untilPhase(""), timeout: o.timeout, noWait: !o.wait, replacements: o.replacement, script: o.script,
				request: func(ctx context.Context, c *cluster, node *corev1.Node, all []*corev1.Node) error {
					return c.request(ctx, node, annotations, deleteOptionsFor(node, all))
				},
			})
		},
	}
	cmd.Flags().String("deadline", "", "Override PodDisruptionBudgets to finish by then: a duration or an RFC 3339 time")
	cmd.Flags().BoolVar(&o.now, "now", false, "Start without waiting for a slot; PodDisruptionBudgets and grace periods still apply")
	cmd.Flags().BoolVar(&o.wait, "wait", true, "Follow the nodes until they are gone")
	cmd.Flags().BoolVar(&o.replacement, "wait-for-replacement", false,
		"Keep each node's slot until a new node is Ready, and return only then; =false overrides a policy that waits")
	timeoutFlag(cmd, &o.timeout)
	o.script = scriptFlags(cmd)
	return cmd
}

// deadlineAnnotation returns the annotation that --deadline stands for, or none.
func deadlineAnnotation(cmd *cobra.Command) (map[string]string, error) {
	flag := cmd.Flags().Lookup("deadline")
	if !flag.Changed {
		return map[string]string{}, nil
	}
	if _, err := v1alpha1.ParseDeadline(flag.Value.String()); err != nil {
		return nil, fmt.Errorf("--deadline: %w", err)
	}
	return map[string]string{v1alpha1.AnnotationDeadline: flag.Value.String()}, nil
}

func annotate(node *corev1.Node, annotations map[string]string) {
	for key, value := range annotations {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, key, value)
	}
}

// deleteOptionsFor has the delete converted if several of the nodes are under onDelete: Hold. Kubernetes
// would drop them all from the load balancers at once, while most still wait for their drain.
func deleteOptionsFor(node *corev1.Node, all []*corev1.Node) *client.DeleteOptions {
	// A new node may have taken the name by now, so require the UID.
	options := &client.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &node.UID}}
	if v1alpha1.Held(node) && slices.ContainsFunc(all, func(other *corev1.Node) bool { return other != node && v1alpha1.Held(other) }) {
		options.GracePeriodSeconds = new(v1alpha1.GraceConvert)
	}
	return options
}

// request asks for the node's removal. It tries everything as a dry run first, so that a delete which
// would skip the drain is never sent, and a refusal leaves nothing half done.
func (c *cluster) request(ctx context.Context, node *corev1.Node, annotations map[string]string, options *client.DeleteOptions) error {
	if why := whyUnmanaged(node); why != "" {
		return fmt.Errorf("it is unmanaged (%s), so deleting it would not drain it", why)
	}
	store := func(annotations map[string]string, options ...client.PatchOption) error {
		if len(annotations) == 0 {
			return nil
		}
		return c.edit(ctx, node, func(n *corev1.Node) error {
			annotate(n, annotations)
			return nil
		}, options...)
	}
	err := c.quiet.Delete(ctx, node.DeepCopy(), options, client.DryRunAll)
	if err == nil {
		err = c.checkDeleteIsSafe(ctx, node)
	}
	if err = ignoreConverted(err); err == nil {
		err = store(annotations, client.DryRunAll)
	}
	// This goes before the delete, or the node could start without waiting. Left behind, it only makes a later removal wait.
	if err == nil && v1alpha1.ReadSwitch(annotations, v1alpha1.AnnotationWaitForReplacement) == v1alpha1.On {
		if err = c.checkMayWait(ctx, node); err == nil {
			err = store(map[string]string{v1alpha1.AnnotationWaitForReplacement: "true"})
		}
	}
	if err == nil {
		err = ignoreConverted(c.Delete(ctx, node.DeepCopy(), options))
	}
	// After the delete, since a deadline on a node that is not leaving would silently apply to its next removal.
	if err == nil {
		err = store(annotations)
	}
	return client.IgnoreNotFound(err)
}

// checkDeleteIsSafe checks a delete that nothing denied. It is safe only if the node is terminated or has our finalizer.
func (c *cluster) checkDeleteIsSafe(ctx context.Context, node *corev1.Node) error {
	var live corev1.Node
	if err := c.Get(ctx, client.ObjectKeyFromObject(node), &live); err != nil {
		return err
	}
	if v1alpha1.Held(&live) || v1alpha1.PhaseOf(&live) == v1alpha1.PhaseTerminated {
		return nil
	}
	return errors.New("deleting it would not drain it, because Sundown's webhook is missing or exempts you; see kubectl sundown status")
}

func ignoreConverted(err error) error {
	if apierrors.ReasonForError(err) == v1alpha1.ReasonTerminationStarted {
		return nil
	}
	return err
}
