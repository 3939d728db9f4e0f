package plugin

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/await"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/text"
)

type statusReport struct {
	Nodes    []nodeStatus `json:"nodes"`
	Rolls    []rollStatus `json:"rolls,omitempty"`
	Problems []string     `json:"problems,omitempty"`
}

type statusOptions struct {
	output           *format
	watch, noHeaders bool
}

func (a *app) status() *cobra.Command {
	var o statusOptions
	cmd := &cobra.Command{
		Use:     "status [NODE... | -l SELECTOR]",
		Short:   "Show nodes with their policy, phase and blocker, and what is wrong with Sundown itself",
		Example: "  kubectl sundown status -w\n  kubectl sundown status -l sundown.dev/blocked-by -o wide",
		RunE:    func(cmd *cobra.Command, args []string) error { return a.runStatus(cmd.Context(), args, o) },
	}
	o.output = outputFlag(cmd, "json", "yaml", "wide", "name")
	cmd.Flags().BoolVarP(&o.watch, "watch", "w", false, "Keep watching, and print each node again when it changes")
	cmd.Flags().BoolVar(&o.noHeaders, "no-headers", false, "Leave out the table's header")
	return cmd
}

func (a *app) runStatus(ctx context.Context, args []string, o statusOptions) error {
	c, selected, err := a.open(args)
	if err != nil {
		return err
	}
	b := &statusTable{podIndex: newPodIndex(), selected: selected, nodes: map[string]*corev1.Node{}, policies: sets.New[string]()}
	sources := await.Merge(c.nodesNamed(selected.names), b.source(c, selected.names))
	// Rolls go with the table, and stay out of what scripts read.
	showsRolls := !o.output.structured() && o.output.chosen != "name" && !o.noHeaders
	if showsRolls && o.watch {
		sources = await.Merge(sources, ifPermitted(await.Objects[client.Object](c, &v1alpha1.TerminationPolicyList{}), func() {}))
	}
	w, err := await.Start(ctx, sources, b.observe)
	if err != nil {
		return err
	}
	defer w.Stop()

	rolls, problems := c.policyStatus(ctx)
	report := statusReport{Nodes: b.all(), Rolls: b.concerning(rolls), Problems: append(c.problems(ctx), problems...)}
	show, rollLines := a.statusPrinter(o), rollPrinter{print: func(line string) { printLine(a.Out, line) }, shown: map[string]string{}}
	if o.output.structured() && !o.watch {
		err = encode(a.Out, o.output, report)
	} else {
		for _, problem := range report.Problems {
			printLine(a.ErrOut, "Warning: "+problem)
		}
		if err = show(report.Nodes); showsRolls && len(report.Rolls) > 0 {
			printLine(a.Out, "")
			rollLines.show(report.Rolls)
		}
	}
	missing := slices.DeleteFunc(slices.Clone(selected.names), func(name string) bool { return b.nodes[name] != nil })
	if len(report.Nodes)+len(missing) == 0 && !o.output.structured() {
		printLine(a.ErrOut, "No nodes found")
	}
	if err = errors.Join(err, notFound(missing)); err != nil || !o.watch {
		return err
	}
	b.shown, b.rolls = map[string]nodeStatus{}, nil
	for _, status := range report.Nodes {
		b.shown[status.Name] = status
	}
	_, err = w.Until(ctx, func(await.State[client.Object]) (bool, error) {
		rollLines.show(b.concerning(b.rolls))
		b.rolls = nil
		return false, show(b.takeChanges())
	})
	return err
}

// statusTable keeps the selected nodes, and collects the rows that have changed.
type statusTable struct {
	*podIndex
	selected selection
	nodes    map[string]*corev1.Node
	shown    map[string]nodeStatus
	changed  []nodeStatus
	// rolls have changed, and policies are those of the nodes that have been shown.
	rolls    []rollStatus
	policies sets.Set[string]
}

// concerning keeps the rolls of the selected nodes' policies, or all if there is no selection.
func (b *statusTable) concerning(rolls []rollStatus) []rollStatus {
	all := len(b.selected.names) == 0 && b.selected.selector.Empty()
	return slices.DeleteFunc(rolls, func(r rollStatus) bool { return !all && len(b.policies) > 0 && !b.policies.Has(r.Policy) })
}

func (b *statusTable) observe(e event) {
	b.podIndex.observe(e)
	switch object := e.Object.(type) {
	case *corev1.Pod:
		if node := b.nodes[object.Spec.NodeName]; node != nil {
			b.record(b.describe(node))
		}
	case *v1alpha1.TerminationPolicy:
		b.rolls = append(b.rolls, rollsOf([]v1alpha1.TerminationPolicy{*object})...)
	case *corev1.Node:
		// A node that stops matching gets a last row, which shows why.
		if b.nodes[object.Name] != nil || b.selected.matches(object) {
			status := b.describe(object)
			status.Deleted = e.Type == await.Gone
			b.record(status)
			b.policies.Insert(status.Policy)
		}
		if b.nodes[object.Name] = object; e.Type == await.Gone || !b.selected.matches(object) {
			delete(b.nodes, object.Name)
		}
	}
}

func (b *statusTable) record(status nodeStatus) {
	if b.shown != nil && !reflect.DeepEqual(b.shown[status.Name], status) {
		b.shown[status.Name], b.changed = status, append(b.changed, status)
	}
}

func (b *statusTable) takeChanges() (changed []nodeStatus) {
	changed, b.changed = b.changed, nil
	return changed
}

func (b *statusTable) all() []nodeStatus {
	all := make([]nodeStatus, 0, len(b.nodes))
	for _, node := range b.nodes {
		all = append(all, b.describe(node))
	}
	slices.SortFunc(all, func(a, b nodeStatus) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

// statusPrinter returns a function that prints rows, under one header.
func (a *app) statusPrinter(o statusOptions) func([]nodeStatus) error {
	table, headerDone := printers.GetNewTabWriter(a.Out), o.noHeaders
	return func(nodes []nodeStatus) error {
		for _, n := range nodes {
			switch {
			case o.output.structured():
				if err := encode(a.Out, o.output, n); err != nil {
					return err
				}
			case o.output.chosen == "name":
				printLine(a.Out, "node/"+n.Name)
			default:
				if !headerDone {
					row(table, "NAME", "POLICY", "PHASE", "SINCE", "PODS", "BLOCKED-BY", "DETAIL")
					headerDone = true
				}
				row(table, n.Name, cmp.Or(n.Policy, "<none>"), n.phase(), n.age(time.Now()), n.pods(),
					cmp.Or(string(n.BlockedBy), "-"), n.detail(o.output.chosen == "wide"))
			}
		}
		return table.Flush()
	}
}

// detail is the cause of the first blocker or, if wide, all of them with their fixes.
func (n nodeStatus) detail(wide bool) string {
	if n.Unmanaged != "" {
		return "unmanaged: " + n.Unmanaged
	}
	lines := n.Detail
	if !wide && len(lines) > 0 {
		cause, _, _ := strings.Cut(lines[0], "; ")
		lines = []string{text.Clip(cause, 135)}
	}
	const notReady = "the node is not Ready"
	if n.NotReady && !n.Deleted && !slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, notReady) }) {
		lines = append([]string{notReady}, lines...)
	}
	if !n.Deadline.IsZero() && !n.Deleted {
		lines = append([]string{"deadline " + drain.Clock(n.Deadline)}, lines...)
	}
	if reason := n.describeReason(); reason != "" && !n.Deleted {
		lines = append([]string{reason}, lines...)
	}
	return cmp.Or(strings.Join(lines, " | "), "-")
}

// describeReason names a maintenance or a trigger, and is otherwise "".
func (n nodeStatus) describeReason() string {
	switch n.Reason {
	case "", v1alpha1.ReasonRequested, v1alpha1.ReasonUnderutilized:
		return ""
	case v1alpha1.ReasonMaintenance:
		return strings.TrimSuffix("maintenance: "+n.Maintenance, ": ")
	}
	return "trigger " + string(n.Reason)
}
