package plugin

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/decide"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/health"
	"github.com/sundown-dev/sundown/internal/preview"
	"github.com/sundown-dev/sundown/internal/reasons"
	"github.com/sundown-dev/sundown/internal/roll"
	"github.com/sundown-dev/sundown/internal/trigger"
)

type triggerReport struct {
	Policies []policyPlan `json:"policies"`
}

// policyPlan is what one policy's triggers would do.
type policyPlan struct {
	Policy string `json:"policy"`
	// Nodes counts all that it would manage, and Slots how many of them may drain at once.
	Nodes    int              `json:"nodes"`
	Slots    int              `json:"slots"`
	Triggers []triggerSummary `json:"triggers"`
	// Go is in the order in which the nodes would go. Wait are those that match, and would not go as things are.
	Go    []triggeredNode `json:"go"`
	Wait  []triggeredNode `json:"wait"`
	Brake *v1alpha1.Brake `json:"brake,omitempty"`
	Notes []string        `json:"notes,omitempty"`
}

type triggerSummary struct {
	Name     string `json:"name"`
	Matches  string `json:"matches"`
	Matching int    `json:"matching"`
}

type triggeredNode struct {
	Node    string                 `json:"node"`
	Trigger string                 `json:"trigger"`
	Action  v1alpha1.TriggerAction `json:"action"`
	Created time.Time              `json:"created"`
	// Due is set if the node has yet to match for long enough.
	Due time.Time `json:"due,omitzero"`
	// Reason says why it waits, or that it is leaving already.
	Reason   string          `json:"reason,omitempty"`
	Blockers []drain.Blocker `json:"blockers,omitempty"`

	node  *corev1.Node
	match trigger.Match
	// alsoMatches are the node's other triggers.
	alsoMatches []string
}

// planTriggers asks the controller's own code about each node that the policy would manage.
func planTriggers(now time.Time, policy *v1alpha1.TerminationPolicy, policies []v1alpha1.TerminationPolicy, nodes []corev1.Node) policyPlan {
	plan := policyPlan{
		Policy: policy.Name, Triggers: []triggerSummary{}, Go: []triggeredNode{}, Wait: []triggeredNode{},
		Brake: health.Count(now, policy, policies, nodes).Brake(now, policy, policy.Status.Brake),
	}
	for i := range policy.Spec.Triggers {
		t := &policy.Spec.Triggers[i]
		plan.Triggers = append(plan.Triggers, triggerSummary{Name: t.Name, Matches: trigger.Describe(t)})
		if err := trigger.Problem(t); err != nil {
			plan.Notes = append(plan.Notes, err.Error())
		}
	}
	var candidates []triggeredNode
	serving := 0
	for i := range nodes {
		if manager := v1alpha1.PolicyFor(&nodes[i], policies); manager == nil || manager.Name != policy.Name {
			continue
		}
		if plan.Nodes++; takesPods(&nodes[i]) {
			serving++
		}
		if row, matches := plan.judge(now, policy, &nodes[i]); matches {
			candidates = append(candidates, row)
		}
	}
	plan.Slots = policy.Spec.Slots(plan.Nodes)
	slices.SortFunc(candidates, func(a, b triggeredNode) int { return inTurn(a, b, policy.Spec.Settings) })
	for _, row := range candidates {
		reason := reasons.Trigger(row.Trigger, row.match.Terminates(), policy.Spec.AfterDelete == v1alpha1.AfterDeleteShrink)
		if row.Reason == "" && reason.LeavesOneReady && takesPods(row.node) {
			if row.waitFor(decide.TriggerBlockers(now, row.node, policy, row.match.Trigger, decide.Surroundings{LastReady: serving == 1})); row.Reason == "" {
				serving--
			}
		}
		if row.Reason == "" || row.started() {
			plan.Go = append(plan.Go, row)
		} else {
			plan.Wait = append(plan.Wait, row)
		}
	}
	if policy.Spec.Paused() && len(plan.Go) > 0 {
		plan.Notes = append(plan.Notes, "maxConcurrent is 0, so only urgent triggers start a drain")
	}
	if r := policy.Status.Roll; r.Running() && r.Owed > 0 && len(plan.Go) > 0 {
		plan.Notes = append(plan.Notes, preview.OwedReplacements(policy))
	}
	keepsSlot := func(n triggeredNode) bool { return n.Action == v1alpha1.TriggerDrain }
	if len(plan.Go) > plan.Slots && slices.ContainsFunc(plan.Go, keepsSlot) {
		plan.Notes = append(plan.Notes, "a node that is only drained keeps its slot for as long as it matches, so the later ones may wait for long")
	}
	if len(plan.Go) > 0 {
		plan.Notes = append(plan.Notes, "a node's pods, volumes and holds can still block it; kubectl sundown plan NODE shows those")
	}
	return plan
}

func takesPods(node *corev1.Node) bool {
	return v1alpha1.NodeReady(node) && !node.Spec.Unschedulable && !beingRemoved(node) && !inMaintenance(node)
}

// judge counts the node's matches, and returns the first that could start now, or else the one that is nearest to that.
func (p *policyPlan) judge(now time.Time, policy *v1alpha1.TerminationPolicy, node *corev1.Node) (best triggeredNode, matches bool) {
	state, _ := v1alpha1.ReadState(node) // TriggerBlockers reports an unreadable record
	found, _ := trigger.Evaluate(now, policy, node, state.Matched)
	var rows []triggeredNode
	var names []string
	for _, m := range found {
		if now.Before(m.From) {
			continue
		}
		p.Triggers[m.Index].Matching++
		row := triggeredNode{Node: node.Name, Trigger: m.Name, Action: cmp.Or(m.Action, v1alpha1.TriggerTerminate), Created: node.CreationTimestamp.UTC(), node: node, match: m}
		switch reason := v1alpha1.ReasonOf(node); {
		case row.started():
			if row.Reason = "it is " + string(v1alpha1.PhaseOf(node)) + " already"; !reasons.Of(state.Removal).Terminates {
				row.Action = v1alpha1.TriggerDrain // whatever the trigger says now
			}
		case beingRemoved(node) || inMaintenance(node):
			row.Reason = "it is leaving for another reason: " + string(reason)
		default:
			if row.waitFor(decide.TriggerBlockers(now, node, policy, m.Trigger, decide.Surroundings{Brake: p.Brake})); now.Before(m.Due) {
				row.Due = m.Due.UTC()
			}
		}
		rows, names = append(rows, row), append(names, m.Name)
	}
	if len(rows) == 0 {
		return best, false
	}
	best = slices.MinFunc(rows, func(a, b triggeredNode) int {
		return cmp.Or(trueFirst(a.Reason == "" || a.started(), b.Reason == "" || b.started()), a.Due.Compare(b.Due))
	})
	best.alsoMatches = slices.DeleteFunc(names, func(name string) bool { return name == best.Trigger })
	return best, true
}

func (n *triggeredNode) started() bool {
	phase := v1alpha1.PhaseOf(n.node)
	return phase.Leaving() && phase != v1alpha1.PhaseTerminable && string(v1alpha1.ReasonOf(n.node)) == n.Trigger
}

func (n *triggeredNode) waitFor(blockers []drain.Blocker) {
	if n.Blockers = blockers; len(blockers) > 0 {
		_, why, _ := strings.Cut(blockers[0].Message, ", but ")
		n.Reason = fmt.Sprintf("%s: %s", blockers[0].Cause, cmp.Or(why, blockers[0].Message))
	}
}

// inTurn is the order of the controller's queue for slots, with those that need none first.
func inTurn(a, b triggeredNode, settings v1alpha1.Settings) int {
	return cmp.Or(
		trueFirst(a.started(), b.started()), a.Due.Truncate(time.Second).Compare(b.Due.Truncate(time.Second)), trueFirst(a.match.Urgent, b.match.Urgent),
		cmp.Compare(roll.GroupOf(a.node.Labels, a.match.Urgent, settings), roll.GroupOf(b.node.Labels, b.match.Urgent, settings)),
		a.match.Index-b.match.Index, trigger.OldestFirst(a.node, b.node),
	)
}

func trueFirst(a, b bool) int {
	return slices.Index([]bool{a, true}, true) - slices.Index([]bool{b, true}, true)
}
