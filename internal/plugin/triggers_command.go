package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/text"
	"github.com/sundown-dev/sundown/internal/trigger"
)

// runTriggerPlan plans the policies in the files as if they were applied or, with no file, those in the cluster.
// The trigger's name, node names and a selector only choose what is shown.
func (a *app) runTriggerPlan(ctx context.Context, args, files []string, name string, output *format) error {
	c, selected, err := a.open(args)
	if err != nil {
		return err
	}
	var (
		stored v1alpha1.TerminationPolicyList
		nodes  corev1.NodeList
	)
	if err := cmp.Or(c.List(ctx, &stored), c.List(ctx, &nodes)); err != nil {
		return err
	}
	policies, planned := stored.Items, stored.Items
	if len(files) > 0 {
		if planned, err = a.policiesIn(ctx, c, files, stored.Items); err != nil {
			return err
		}
		policies = slices.Concat(planned, slices.DeleteFunc(stored.Items, func(p v1alpha1.TerminationPolicy) bool { return named(planned, p.Name) != nil }))
	}
	if planned, err = withTrigger(planned, name); err != nil {
		return err
	}
	shown, present := sets.New[string](), sets.New[string]()
	for i := range nodes.Items {
		if present.Insert(nodes.Items[i].Name); selected.matches(&nodes.Items[i]) {
			shown.Insert(nodes.Items[i].Name)
		}
	}
	missing := notFound(slices.DeleteFunc(selected.names, present.Has))

	report, now := triggerReport{Policies: []policyPlan{}}, time.Now()
	for i := range planned {
		plan := planTriggers(now, &planned[i], policies, nodes.Items)
		plan.only(name, shown)
		report.Policies = append(report.Policies, plan)
	}
	if output.structured() {
		return errors.Join(encode(a.Out, output, report), missing)
	}
	for i, plan := range report.Policies {
		if i > 0 {
			printLine(a.Out, "")
		}
		err = errors.Join(err, a.printPolicyPlan(now, plan))
	}
	return errors.Join(err, missing)
}

func named(policies []v1alpha1.TerminationPolicy, name string) *v1alpha1.TerminationPolicy {
	if i := slices.IndexFunc(policies, func(p v1alpha1.TerminationPolicy) bool { return p.Name == name }); i >= 0 {
		return &policies[i]
	}
	return nil
}

// withTrigger returns the policies that have a trigger of that name, or all if the name is empty.
func withTrigger(policies []v1alpha1.TerminationPolicy, name string) (found []v1alpha1.TerminationPolicy, err error) {
	known := sets.New[string]()
	for i := range policies {
		if name == "" || trigger.Named(&policies[i], name) != nil {
			found = append(found, policies[i])
		}
		for j := range policies[i].Spec.Triggers {
			known.Insert(policies[i].Spec.Triggers[j].Name)
		}
	}
	switch {
	case len(found) > 0:
		return found, nil
	case len(known) == 0:
		return nil, fmt.Errorf("--trigger=%q: no policy has a trigger; to try one before it is applied, use -f FILE", name)
	}
	return nil, fmt.Errorf("--trigger=%q: no policy has a trigger of that name; there is %s", name, text.List(sets.List(known), 20))
}

// only leaves out the other triggers, if one is named, and the other nodes.
func (p *policyPlan) only(name string, nodes sets.Set[string]) {
	hidden := func(n triggeredNode) bool {
		return !nodes.Has(n.Node) || (name != "" && n.Trigger != name && !slices.Contains(n.alsoMatches, name))
	}
	p.Go, p.Wait = slices.DeleteFunc(p.Go, hidden), slices.DeleteFunc(p.Wait, hidden)
	p.Triggers = slices.DeleteFunc(p.Triggers, func(t triggerSummary) bool { return name != "" && t.Name != name })
}

func (a *app) printPolicyPlan(now time.Time, p policyPlan) error {
	printLine(a.Out, fmt.Sprintf("policy %s: %s, of which %d may drain at once", p.Policy, text.Count(p.Nodes, "node"), p.Slots))
	for _, t := range p.Triggers {
		printLine(a.Out, fmt.Sprintf("trigger %s matches %s (a node that %s)", t.Name, text.Count(t.Matching, "node"), t.Matches))
	}
	if len(p.Triggers) == 0 {
		printLine(a.Out, "It has no trigger.")
	}
	table := printers.GetNewTabWriter(a.Out)
	for i := range p.Go {
		n := &p.Go[i]
		if i == 0 {
			row(table)
			row(table, "ORDER", "WOULD GO", "AGE", "TRIGGER", "ACTION", "NOTE")
		}
		note := n.Reason
		if !n.Due.IsZero() {
			note = "not before " + drain.Clock(n.Due) + ", if it still matches"
		}
		row(table, strconv.Itoa(i+1), n.Node, duration.HumanDuration(now.Sub(n.Created)), n.Trigger, string(n.Action), cmp.Or(note, "-"))
	}
	err := table.Flush()
	table = printers.GetNewTabWriter(a.Out)
	for i := range p.Wait {
		if i == 0 {
			row(table)
			row(table, "WOULD WAIT", "TRIGGER", "REASON")
		}
		row(table, p.Wait[i].Node, p.Wait[i].Trigger, p.Wait[i].Reason)
	}
	err = errors.Join(err, table.Flush())
	if p.Brake != nil {
		printLine(a.Out, "Note: "+describeBrake(p.Policy, p.Brake))
	}
	for _, note := range p.Notes {
		printLine(a.Out, "Note: "+strings.TrimSpace(note))
	}
	return err
}
