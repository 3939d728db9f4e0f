package plugin

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/reasons"
)

func (a *app) drain() *cobra.Command {
	var (
		f         = followOptions{goal: untilDrainedForMaintenance, verb: "drain"}
		why       string
		now, wait bool
	)
	const summary = "Drain nodes for maintenance, and keep them drained until kubectl sundown uncordon"
	cmd := &cobra.Command{
		Use:   "drain (NODE... | -l SELECTOR)",
		Short: summary,
		Long: summary + ".\nEach keeps its slot meanwhile, so no more are drained at once than the policy's maxConcurrent.\n\n" +
			"Exits 0 when all are drained, 2 if a maintenance was cancelled, 3 on a timeout, 1 on an error.",
		Example: "  kubectl sundown drain worker-1 --reason='kernel update'\n  ssh worker-1 sudo reboot\n  kubectl sundown uncordon worker-1 --after-reboot",
		Args:    a.requireNodes,
		RunE: func(cmd *cobra.Command, args []string) error {
			annotations, err := deadlineAnnotation(cmd)
			if err != nil {
				return err
			}
			if annotations[v1alpha1.AnnotationMaintenance] = why; v1alpha1.ReadSwitch(annotations, v1alpha1.AnnotationMaintenance) == v1alpha1.Off {
				return fmt.Errorf("--reason=%q would mean that no maintenance is wanted; say what it is for", why)
			}
			if now {
				annotations[v1alpha1.AnnotationUrgent] = "true"
			}
			f.noWait = !wait
			f.request = func(ctx context.Context, c *cluster, node *corev1.Node, _ []*corev1.Node) error {
				return c.edit(ctx, node, func(n *corev1.Node) error { return askForMaintenance(n, annotations, cmd.Flags().Changed("reason")) })
			}
			return a.follow(cmd.Context(), args, f)
		},
	}
	cmd.Flags().StringVar(&why, "reason", "kubectl sundown drain", "What the maintenance is for; it goes in the node's annotation and Event")
	cmd.Flags().String("deadline", "", "Override PodDisruptionBudgets to finish by then: a duration or an RFC 3339 time")
	cmd.Flags().BoolVar(&now, "now", false, "Start without waiting for a slot; PodDisruptionBudgets and grace periods still apply")
	cmd.Flags().BoolVar(&wait, "wait", true, "Follow the nodes until they are drained")
	timeoutFlag(cmd, &f.timeout)
	return cmd
}

// askForMaintenance keeps the text of a maintenance that is under way, unless it has a better one.
func askForMaintenance(node *corev1.Node, annotations map[string]string, hasReason bool) error {
	if why := whyUnmanaged(node); why != "" {
		return fmt.Errorf("it is unmanaged (%s), so Sundown would not drain it", why)
	}
	if beingRemoved(node) {
		return errors.New("it is being removed, and would not come back; to keep it, run kubectl sundown cancel first")
	}
	earlier, underWay := v1alpha1.MaintenanceOf(node)
	if annotate(node, annotations); underWay && !hasReason {
		node.Annotations[v1alpha1.AnnotationMaintenance] = earlier
	}
	return nil
}

// beingRemoved reports whether the node is leaving for a reason that maintenance cannot replace.
func beingRemoved(node *corev1.Node) bool {
	return v1alpha1.Committed(node) || node.DeletionTimestamp != nil || v1alpha1.TakenOver(node) ||
		(v1alpha1.PhaseOf(node).Leaving() && v1alpha1.ReasonOf(node) == v1alpha1.ReasonRequested)
}

func inMaintenance(node *corev1.Node) bool {
	return v1alpha1.PhaseOf(node).Leaving() && v1alpha1.ReasonOf(node) == v1alpha1.ReasonMaintenance
}

// untilDrainedForMaintenance goes by the annotation too, so that an earlier maintenance that is just ending does not count.
func untilDrainedForMaintenance(f *followed, _ bool) outcome {
	_, wanted := v1alpha1.MaintenanceOf(f.node)
	switch f.asked = f.asked || wanted; {
	case !f.asked:
		return ""
	case !wanted || beingRemoved(f.node) || whyUnmanaged(f.node) != "":
		return cancelled
	case inMaintenance(f.node) && v1alpha1.PhaseOf(f.node) == v1alpha1.PhaseDrained && !v1alpha1.Sealed(f.node) && v1alpha1.BlockedBy(f.node) == "":
		return reached
	}
	return ""
}

func untilMaintenanceEnds(f *followed, _ bool) outcome {
	state, _ := v1alpha1.ReadState(f.node) // the detail reports an unreadable record
	if _, wanted := v1alpha1.MaintenanceOf(f.node); wanted || inMaintenance(f.node) || reasons.Of(state.Removal).Basis == reasons.OnAnnotation {
		return ""
	}
	return reached
}

func (a *app) uncordon() *cobra.Command {
	var (
		f    = followOptions{goal: untilMaintenanceEnds, verb: "return to service"}
		wait bool
	)
	const summary = "End the maintenance of nodes, and wait until they are back in service"
	cmd := &cobra.Command{
		Use:     "uncordon (NODE... | -l SELECTOR)",
		Short:   summary,
		Long:    summary + ".\n\nExits 0 when none is under maintenance any more, 3 on a timeout, 1 on an error.",
		Example: "  kubectl sundown uncordon worker-1 --after-reboot --timeout=15m",
		Args:    a.requireNodes,
		RunE: func(cmd *cobra.Command, args []string) error {
			f.noWait = !wait
			f.request = func(ctx context.Context, c *cluster, node *corev1.Node, _ []*corev1.Node) error {
				return c.edit(ctx, node, a.endMaintenance)
			}
			return a.follow(cmd.Context(), args, f)
		},
	}
	cmd.Flags().BoolVar(&f.afterReboot, "after-reboot", false, "First wait until each node has restarted since its drain, and is Ready")
	cmd.Flags().BoolVar(&wait, "wait", true, "Follow the nodes until they are back in service")
	timeoutFlag(cmd, &f.timeout)
	return cmd
}

func (a *app) endMaintenance(node *corev1.Node) error {
	state, _ := v1alpha1.ReadState(node) // the detail reports an unreadable record
	_, wanted := v1alpha1.MaintenanceOf(node)
	switch leaving := v1alpha1.PhaseOf(node).Leaving(); {
	case beingRemoved(node):
		return errors.New("it is being removed, and is not under maintenance; to keep it, run kubectl sundown cancel")
	case leaving && !inMaintenance(node) && !wanted:
		return fmt.Errorf("it is %s for the reason %s, and is not under maintenance; remove that cause, or run kubectl sundown cancel",
			v1alpha1.PhaseOf(node), v1alpha1.ReasonOf(node))
	}
	var cautions []string
	if node.Spec.Unschedulable && (state.Removal == nil || !state.Removal.Changed.Cordon) {
		cautions = append(cautions, "stays cordoned, since someone else cordoned it (kubectl uncordon ends that)")
	}
	if wanted && !v1alpha1.NodeReady(node) {
		cautions = append(cautions, "is not Ready")
	}
	if len(cautions) > 0 {
		printLine(a.ErrOut, "Warning: node "+node.Name+" "+strings.Join(cautions, ", and "))
	}
	// The controller clears these with its removal, but it may not have begun one.
	if wanted && !inMaintenance(node) {
		v1alpha1.ClearUrgency(node)
	}
	delete(node.Annotations, v1alpha1.AnnotationMaintenance)
	return nil
}
