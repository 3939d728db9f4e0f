package preview

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/roll"
	"github.com/sundown-dev/sundown/internal/text"
	"github.com/sundown-dev/sundown/placement"
)

// Preview is the removal of one node, as it would be if it were asked for now.
type Preview struct {
	Snapshot *drain.Snapshot
	Plan     drain.Plan
	// Deadline is as it was typed, and empty if none applies.
	Deadline string
	// Notes are about the node itself, such as keys and values that will have no effect.
	Notes []string

	policy *v1alpha1.TerminationPolicy
}

// Take reads the node's pods, and what bears on them. An empty policy stands for the defaults.
func Take(ctx context.Context, reader client.Reader, node *corev1.Node, policy *v1alpha1.TerminationPolicy, namespace string) (*Preview, error) {
	snapshot, err := drain.Take(ctx, reader, node, drain.Settings{DrainSpec: policy.Spec.Drain, Namespace: namespace})
	if err != nil {
		return nil, err
	}
	p := &Preview{Snapshot: snapshot, Plan: drain.NewPlan(time.Now(), snapshot, drain.Progress{}), Notes: v1alpha1.IgnoredKeys(node), policy: policy}
	deadline, problem := v1alpha1.DeadlineFor(node, policy.Spec.Drain)
	if p.Deadline = text.Line(deadline); problem != nil {
		p.Notes = append(p.Notes, text.Line(problem.Error()))
	}
	for _, hold := range p.lateHolds() {
		p.Notes = append(p.Notes, hold.Object+" came too late, and holds nothing: the node is past that point")
	}
	if v1alpha1.TakenOver(node) {
		p.Notes = append(p.Notes, text.Line(fmt.Sprintf(
			"another machine has taken over this Node since its removal was requested, so a delete now removes that one (%s)", v1alpha1.MachineOf(node))))
	}
	if r := policy.Status.Roll; r.Running() && r.Owed > 0 && !p.started() && !v1alpha1.Urgent(node) && roll.RequestOf(node, nil).Waits(policy.Spec.Settings) {
		p.Notes = append(p.Notes, OwedReplacements(policy))
	}
	if !p.started() {
		unplaced, err := drain.UnplacedVolumes(ctx, reader, node, policy.Spec.Provider)
		if err != nil {
			return nil, err
		}
		if len(unplaced) > 0 {
			p.Notes = append(p.Notes, "hostPath volume "+text.List(unplaced, 5)+" is not tied to one node; if its pod ever ran here, its data ends with this machine")
		}
	}
	if due := dueIfAskedNow(node, deadline); !due.IsZero() {
		p.Plan.Warnings = append(p.Plan.CutShort(due), p.Plan.Warnings...)
	}
	return p, nil
}

// OwedReplacements is the note for a removal that would queue behind the policy's missing replacements.
func OwedReplacements(policy *v1alpha1.TerminationPolicy) string {
	return "policy " + policy.Name + " is still owed replacements, and each takes a slot; kubectl sundown status shows what is missing"
}

// dueIfAskedNow keeps the clock of a drain that has started under that deadline.
func dueIfAskedNow(node *corev1.Node, deadline string) time.Time {
	state, _ := v1alpha1.ReadState(node) // NeverStarts tells of an unreadable record
	if r := state.Removal; r != nil && !r.DrainStarted.IsZero() && r.Deadline.Value == deadline && !r.TakenOver(node) {
		return r.Due()
	}
	return (&v1alpha1.Removal{DrainStarted: time.Now(), Deadline: v1alpha1.SeenDeadline{Value: deadline}}).Due()
}

// NeverStarts returns what keeps the removal from starting at all, whatever runs on the node. It costs no request.
func (p *Preview) NeverStarts() []drain.Blocker {
	var blockers []drain.Blocker
	node := p.Snapshot.Node
	if _, err := v1alpha1.ReadRecords(node); err != nil && !errors.Is(err, v1alpha1.ErrForeignRecord) {
		blockers = append(blockers, drain.BlockOnRecord(err))
	}
	if ready := p.policy.NotReady(); ready != nil && ready.Reason == v1alpha1.ReasonProviderNotConfigured {
		blockers = append(blockers, drain.Block(v1alpha1.CauseProvider, fmt.Sprintf("policy %s is not Ready: %s", p.policy.Name, ready.Message)))
	}
	if p.policy.Spec.Paused() && !v1alpha1.Urgent(node) && !p.started() {
		blockers = append(blockers, drain.Block(v1alpha1.CauseConcurrency, fmt.Sprintf(
			"policy %s starts no removals (maxConcurrent: 0); raise that, or: kubectl annotate node %s %s=true", p.policy.Name, node.Name, v1alpha1.AnnotationUrgent)))
	}
	return blockers
}

// Blockers returns all that the removal would wait for if nothing changed. It asks for the model of
// the cluster, which is costly, only under waitForRoom. After an error the blockers are incomplete.
func (p *Preview) Blockers(ctx context.Context, reader client.Reader, model func() (*placement.Model, error)) ([]drain.Blocker, error) {
	node := p.Snapshot.Node
	localData, err := drain.LocalData(ctx, reader, node, p.policy.Spec.Provider)
	late := p.lateHolds()
	blockers := slices.DeleteFunc(slices.Concat(p.NeverStarts(), p.Plan.Preflight(localData), p.Plan.Foreseen()), func(b drain.Blocker) bool { return slices.Contains(late, b) })
	if p.Plan.WaitsForRoom(p.policy.Spec.Settings) && !p.started() {
		cluster, modelErr := model()
		if err = errors.Join(err, modelErr); modelErr == nil {
			for _, misfit := range cluster.Fit(node.Name, false) {
				blockers = append(blockers, misfit.Blocker())
			}
		}
	}
	return drain.SortBlockers(blockers), err
}

// lateHolds are those whose point the removal has passed.
func (p *Preview) lateHolds() (holds []drain.Blocker) {
	node := p.Snapshot.Node
	if p.started() {
		holds = drain.HoldBlockers(node, v1alpha1.PreDrain)
		if v1alpha1.Committed(node) {
			holds = append(holds, drain.HoldBlockers(node, v1alpha1.PreTerminate)...)
		}
	}
	return holds
}

// started reports whether the removal is past its preflight, and a delete would not start it over.
func (p *Preview) started() bool {
	node := p.Snapshot.Node
	state, _ := v1alpha1.ReadState(node) // NeverStarts tells of an unreadable record
	return state.Removal != nil && state.Phase != v1alpha1.PhaseTerminable && (!state.Removal.TakenOver(node) || node.DeletionTimestamp != nil)
}
