package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/preview"
	"github.com/sundown-dev/sundown/internal/text"
	"github.com/sundown-dev/sundown/placement"
)

type planReport struct {
	Nodes []nodePlan `json:"nodes"`
}

type nodePlan struct {
	drain.Plan
	Policy    string                `json:"policy,omitempty"`
	Unmanaged string                `json:"unmanaged,omitempty"`
	Provider  v1alpha1.ProviderName `json:"provider"`
	Deadline  string                `json:"deadline,omitempty"`
	Blockers  []drain.Blocker       `json:"blockers,omitempty"`
	Fits      bool                  `json:"fits"`
	Misfits   []placement.Misfit    `json:"misfits,omitempty"`
}

func (a *app) plan() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan (NODE... | -l SELECTOR | --scale-down | --trigger NAME | -f FILE)",
		Short: "Show what removing nodes would do, and whether their pods fit elsewhere; change nothing",
	}
	output := outputFlag(cmd, "json", "yaml")
	cmd.Flags().String("deadline", "", "Plan as if with this deadline, and name the pods that it would cut short")
	scaleDown := cmd.Flags().Bool("scale-down", false, "Show which underutilized nodes would go, in what order, and why the others stay")
	triggerName := cmd.Flags().String("trigger", "", "Show which nodes the trigger of that `name` matches, and in what order they would go")
	files := cmd.Flags().StringArrayP("filename", "f", nil, "Show what the triggers of the policies in that `file` would do if it were applied; - is the standard input")
	exitCode := cmd.Flags().Bool("exit-code", false, "Exit 4 if a node is unmanaged or would block, or its pods would not fit elsewhere")
	ofTriggers := func() bool { return cmd.Flags().Changed("trigger") || len(*files) > 0 }
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		switch {
		case cmd.Flags().Changed("trigger") && v1alpha1.Normalize(*triggerName) == "":
			return errors.New("--trigger needs the name of a trigger")
		case *exitCode && (ofTriggers() || *scaleDown):
			return errors.New("--exit-code judges the nodes that you name or select; leave out --scale-down, --trigger and -f")
		case ofTriggers() && (*scaleDown || cmd.Flags().Changed("deadline")):
			return errors.New("--trigger and -f plan triggers, which have deadlines of their own; leave out --scale-down and --deadline")
		case ofTriggers():
		case !*scaleDown:
			return a.requireNodes(cmd, args)
		case cmd.Flags().Changed("deadline"):
			return errors.New("a scale-down has no deadline; leave out --deadline or --scale-down")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if ofTriggers() {
			return a.runTriggerPlan(cmd.Context(), args, *files, v1alpha1.Normalize(*triggerName), output)
		}
		if *scaleDown {
			return a.runScaleDownPlan(cmd.Context(), args, output)
		}
		annotations, err := deadlineAnnotation(cmd)
		if err != nil {
			return err
		}
		return a.runPlan(cmd.Context(), args, annotations, output, *exitCode)
	}
	return cmd
}

// runPlan plans as if the nodes had the annotations.
func (a *app) runPlan(ctx context.Context, args []string, annotations map[string]string, output *format, exitCode bool) error {
	c, selected, err := a.open(args)
	if err != nil {
		return err
	}
	nodes, missing, err := c.find(ctx, selected)
	if err != nil {
		return err
	}
	if exitCode && len(missing) == 0 && len(nodes) == 0 {
		return requireAll(nodes, missing)
	}
	a.warnIfNone(nodes, missing)
	model, err := c.modelWithout(ctx, nodes)
	if err != nil {
		return err
	}
	report := planReport{Nodes: []nodePlan{}}
	err = each(nodes, func(node *corev1.Node) error {
		annotate(node, annotations)
		plan, err := c.planFor(ctx, node, model)
		if err == nil {
			report.Nodes = append(report.Nodes, plan)
		}
		return err
	})
	err = errors.Join(a.printPlans(report, output), err, notFound(missing))
	if err == nil && exitCode && slices.ContainsFunc(report.Nodes, nodePlan.troubled) {
		return exit(ExitWouldBlock)
	}
	return err
}

func (p nodePlan) troubled() bool { return p.Unmanaged != "" || len(p.Blockers) > 0 || !p.Fits }

func (a *app) printPlans(report planReport, output *format) (err error) {
	if output.structured() {
		return encode(a.Out, output, report)
	}
	for i, plan := range report.Nodes {
		if i > 0 {
			printLine(a.Out, "")
		}
		err = errors.Join(err, a.printPlan(plan))
	}
	return err
}

// modelWithout is the cluster as if all these nodes were leaving, so that none counts on another's free capacity.
func (c *cluster) modelWithout(ctx context.Context, leaving []*corev1.Node) (*placement.Model, error) {
	all, err := placement.Read(ctx, c)
	if err != nil {
		return nil, err
	}
	for i := range all.Nodes {
		node := &all.Nodes[i]
		if !v1alpha1.PhaseOf(node).Leaving() && slices.ContainsFunc(leaving, func(n *corev1.Node) bool { return n.UID == node.UID }) {
			metav1.SetMetaDataLabel(&node.ObjectMeta, v1alpha1.LabelPhase, string(v1alpha1.PhaseTerminable))
		}
	}
	return placement.NewModel(all), nil
}

func (c *cluster) planFor(ctx context.Context, node *corev1.Node, model *placement.Model) (nodePlan, error) {
	plan := nodePlan{Policy: node.Labels[v1alpha1.LabelPolicy], Unmanaged: whyUnmanaged(node), Misfits: model.Fit(node.Name, true)}
	var policy v1alpha1.TerminationPolicy
	if plan.Policy != "" {
		if err := c.Get(ctx, client.ObjectKey{Name: plan.Policy}, &policy); client.IgnoreNotFound(err) != nil {
			return plan, err
		}
	}
	p, err := preview.Take(ctx, c, node, &policy, c.namespace)
	if err != nil {
		return plan, err
	}
	plan.Plan, plan.Deadline, plan.Provider, plan.Fits = p.Plan, p.Deadline, policy.Spec.Provider.OrNone(), len(plan.Misfits) == 0
	plan.Warnings = append(plan.Warnings, p.Notes...)
	plan.Blockers, err = p.Blockers(ctx, c, func() (*placement.Model, error) { return model, nil })
	return plan, err
}

func (a *app) printPlan(p nodePlan) error {
	switch {
	case p.Unmanaged != "":
		printLine(a.Out, fmt.Sprintf("node/%s is unmanaged (%s), so a delete would drain nothing. Under a default policy:", p.Node, p.Unmanaged))
	case p.Provider.Terminates():
		printLine(a.Out, fmt.Sprintf("node/%s, policy %s: provider %s terminates the machine", p.Node, p.Policy, p.Provider))
	default:
		printLine(a.Out, fmt.Sprintf("node/%s, policy %s: the machine keeps running", p.Node, p.Policy))
	}
	table := printers.GetNewTabWriter(a.Out)
	for i := range p.Pods {
		if i == 0 {
			row(table, "POD", "TREATMENT", "GROUP", "REASON")
		}
		pod := &p.Pods[i]
		row(table, pod.String(), string(pod.Treatment), cmp.Or(string(pod.Group), "-"), cmp.Or(pod.Reason, "-"))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if p.Deadline != "" {
		printLine(a.Out, "Deadline: "+p.Deadline+", which overrides PodDisruptionBudgets")
	}
	if n := len(p.Attachments); n > 0 {
		printLine(a.Out, "Would wait for "+text.Count(n, "volume")+" to detach")
	}
	for _, blocker := range p.Blockers {
		printLine(a.Out, fmt.Sprintf("Would block (%s): %s", blocker.Cause, blocker.Message))
	}
	for _, warning := range p.Warnings {
		printLine(a.Out, "Caution: "+warning)
	}
	for _, misfit := range p.Misfits {
		printLine(a.Out, fmt.Sprintf("Might not fit: pod %s: %s", misfit.Pod, misfit.Reason))
	}
	switch {
	case p.Left() == 0:
		printLine(a.Out, "No pod has to leave.")
	case p.Fits:
		printLine(a.Out, "Its pods fit elsewhere.")
	}
	return nil
}
