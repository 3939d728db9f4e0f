package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/decide"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/scaledown"
	"github.com/sundown-dev/sundown/internal/workload"
	"github.com/sundown-dev/sundown/placement"
)

type scaleDownReport struct {
	// Remove is in the order in which the nodes would go.
	Remove []scaleDownNode `json:"remove"`
	Keep   []scaleDownNode `json:"keep"`
	// Freed is the allocatable CPU and memory of the nodes that would go.
	Freed corev1.ResourceList `json:"freed"`
	Notes []string            `json:"notes,omitempty"`
}

type scaleDownNode struct {
	Node   string `json:"node"`
	Policy string `json:"policy,omitempty"`
	// Percent is its utilization, and Pods counts those that would move.
	Percent     int                 `json:"percent"`
	Pods        int                 `json:"pods"`
	Allocatable corev1.ResourceList `json:"allocatable"`
	// Reason says why it stays, why it cannot go just yet, or that it is leaving already.
	Reason   string          `json:"reason,omitempty"`
	Blockers []drain.Blocker `json:"blockers,omitempty"`
}

// scaleDownPlan asks the controller's own code about each node, as if every underutilized node were due now.
type scaleDownPlan struct {
	cached    client.Reader
	namespace string
	now       time.Time
	policies  []v1alpha1.TerminationPolicy

	nodes      map[string]*scaleDownNode
	views      map[string]decide.View
	candidates []scaledown.Candidate
	// leaving are the nodes that a scale-down is removing already.
	leaving []string
}

func planScaleDown(ctx context.Context, cached client.Reader, namespace string) (scaleDownReport, error) {
	var nodes corev1.NodeList
	var policies v1alpha1.TerminationPolicyList
	if err := cmp.Or(cached.List(ctx, &nodes), cached.List(ctx, &policies)); err != nil {
		return scaleDownReport{}, err
	}
	p := &scaleDownPlan{
		cached: cached, namespace: namespace, now: time.Now(), policies: policies.Items,
		nodes: map[string]*scaleDownNode{}, views: map[string]decide.View{},
	}
	notes := p.assumeDefaults()
	for i := range nodes.Items {
		if err := p.add(ctx, &nodes.Items[i]); err != nil {
			return scaleDownReport{}, fmt.Errorf("node %s: %w", nodes.Items[i].Name, err)
		}
	}
	order := scaledown.Sort(p.candidates)
	model, err := scaledown.NewCluster(cached).Model(ctx, order...)
	if err != nil {
		return scaleDownReport{}, err
	}
	answers := scaledown.Choose(model, p.candidates)
	slices.Sort(p.leaving)
	going := p.leaving
	for _, name := range order {
		if view, answer := p.views[name], answers[name]; answer.Chosen() {
			going = append(going, name)
		} else {
			view.Room = &answer
			p.nodes[name].keep(decide.ScaleDown(p.now, view).Blockers)
		}
	}
	report := p.report(going)
	report.Notes = notes
	return report, nil
}

// assumeDefaults lets people try scale-down on a policy that does not ask for it yet.
func (p *scaleDownPlan) assumeDefaults() (notes []string) {
	for i := range p.policies {
		switch policy := &p.policies[i]; {
		case policy.Spec.Underutilized == nil:
			policy.Spec.Underutilized = &v1alpha1.UnderutilizedSpec{}
			notes = append(notes, "policy "+policy.Name+" has no underutilized block, so it removes nothing; this plan assumes that block's defaults")
		case !policy.Spec.Underutilized.Removes():
			notes = append(notes, "policy "+policy.Name+" only marks nodes; it removes them once underutilized.terminateAfter is set")
		}
	}
	slices.Sort(notes)
	return notes
}

func (p *scaleDownPlan) add(ctx context.Context, node *corev1.Node) error {
	view := decide.View{Node: node, Policy: v1alpha1.PolicyFor(node, p.policies), Namespace: p.namespace}
	policy := cmp.Or(view.Policy, &v1alpha1.TerminationPolicy{})
	spec := cmp.Or(policy.Spec.Underutilized, &v1alpha1.UnderutilizedSpec{})
	var err error
	if view.Snapshot, err = drain.Take(ctx, p.cached, node, drain.Settings{DrainSpec: policy.Spec.Drain, Namespace: p.namespace}); err != nil {
		return err
	}
	usage, phase := placement.Utilization(node, view.Snapshot.Pods, spec.CountFinishedPods), v1alpha1.PhaseOf(node)
	row := &scaleDownNode{Node: node.Name, Policy: policy.Name, Percent: usage.Percent, Pods: usage.Pods, Allocatable: corev1.ResourceList{
		corev1.ResourceCPU: *node.Status.Allocatable.Cpu(), corev1.ResourceMemory: *node.Status.Allocatable.Memory(),
	}}
	p.nodes[node.Name] = row
	switch {
	case view.Policy == nil:
		row.Reason = "unmanaged: " + cmp.Or(v1alpha1.WhyUnmanaged(node), "no policy manages it")
	case phase.Leaving() && v1alpha1.ReasonOf(node) == v1alpha1.ReasonUnderutilized:
		row.Reason, p.leaving = "it is "+string(phase)+" already", append(p.leaving, node.Name)
	case phase.Leaving() || node.DeletionTimestamp != nil:
		row.Reason = "it is leaving for another reason: " + string(v1alpha1.ReasonOf(node))
	case !usage.Below(spec.Threshold()):
		row.Reason = fmt.Sprintf("%d%% of its %s is requested, which is not below %d%%", usage.Percent, usage.Resource, spec.Threshold())
	case usage.Pods > 0 && spec.Removes() && spec.TerminateAfter == "":
		row.Reason = "it is not empty, and the policy sets only underutilized.terminateEmptyAfter"
	default:
		return p.ask(ctx, view, row)
	}
	return nil
}

// ask makes the node a candidate, unless something of its own keeps it.
func (p *scaleDownPlan) ask(ctx context.Context, view decide.View, row *scaleDownNode) error {
	localData, err := drain.LocalData(ctx, p.cached, view.Node, view.Policy.Spec.Provider)
	if err != nil {
		return err
	}
	view.LocalData = &localData
	stored, _ := v1alpha1.ReadState(view.Node) // ScaleDown reports an unreadable record
	if view.Workloads, err = workload.Read(ctx, p.cached, view.Snapshot, stored.NotBack); err != nil {
		return err
	}
	prospect := decide.ScaleDown(p.now, view)
	if prospect.Question == nil {
		row.keep(prospect.Blockers)
		return nil
	}
	if len(prospect.Delays) > 0 {
		why, _, _ := strings.Cut(prospect.Delays[0].Message, "; ")
		row.Reason = "not yet: " + why
	}
	p.views[row.Node], p.candidates = view, append(p.candidates, scaledown.Candidate{Question: *prospect.Question, Tainted: v1alpha1.Waiting(view.Node)})
	return nil
}

func (n *scaleDownNode) keep(blockers []drain.Blocker) {
	if n.Blockers = blockers; len(blockers) > 0 {
		n.Reason = string(blockers[0].Cause) + ": " + blockers[0].Message
	}
}

func (p *scaleDownPlan) report(going []string) scaleDownReport {
	report := scaleDownReport{Remove: []scaleDownNode{}, Keep: []scaleDownNode{}}
	for _, name := range going {
		report.Remove = append(report.Remove, *p.nodes[name])
		delete(p.nodes, name)
	}
	for _, node := range p.nodes {
		report.Keep = append(report.Keep, *node)
	}
	slices.SortFunc(report.Keep, func(a, b scaleDownNode) int { return cmp.Compare(a.Node, b.Node) })
	return report
}

// only leaves out the other nodes, and adds up what the rest would free.
func (r *scaleDownReport) only(shown func(node string) bool) {
	hidden := func(n scaleDownNode) bool { return !shown(n.Node) }
	r.Remove, r.Keep = slices.DeleteFunc(r.Remove, hidden), slices.DeleteFunc(r.Keep, hidden)
	cpu, memory := resource.NewQuantity(0, resource.DecimalSI), resource.NewQuantity(0, resource.BinarySI)
	for _, node := range r.Remove {
		cpu.Add(*node.Allocatable.Cpu())
		memory.Add(*node.Allocatable.Memory())
	}
	r.Freed = corev1.ResourceList{corev1.ResourceCPU: *cpu, corev1.ResourceMemory: *memory}
}
