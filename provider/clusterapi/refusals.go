package clusterapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/internal/text"
)

// errNotCaughtUp is for a state that passes within moments.
var errNotCaughtUp = errors.New("Cluster API has yet to catch up") //nolint:staticcheck // it begins with a name

// errOtherShrink is for one that is under way, or was abandoned.
var errOtherShrink = errors.New("another shrink has to finish first")

// checkRemovable returns a Refusal for a running Machine that cannot be removed safely.
func (p *Provider) checkRemovable(ctx context.Context, t target, replace bool) error {
	owner := metav1.GetControllerOfNoCopy(t.machine)
	switch {
	case metav1.HasLabel(t.machine.ObjectMeta, labelControlPlane):
		return refuse("%s is part of the control plane; let its control plane provider remove it, and leave the node out of the policy", t.machine)
	case metav1.HasLabel(t.machine.ObjectMeta, labelPoolName) || (owner != nil && owner.Kind == "MachinePool"):
		return refuse("%s belongs to a MachinePool, which may not give up one chosen machine; use another provider for this node", t.machine)
	case owner != nil && t.set == nil:
		return refuse("%s is controlled by %s %s, which Sundown does not know; use another provider for this node", t.machine, owner.Kind, owner.Name)
	}
	for _, o := range []*object{t.cluster, t.deployment, t.set, t.machine} {
		if o != nil && o.paused() {
			return refuse("%s is paused; unpause it", o)
		}
	}
	if replace || t.set == nil {
		return nil
	}
	return p.checkShrinkable(ctx, t)
}

func (p *Provider) checkShrinkable(ctx context.Context, t target) error {
	scaled := t.scaled()
	minimum, err := strconv.Atoi(strings.TrimSpace(scaled.Annotations[annotationMinSize]))
	switch {
	case err != nil && metav1.HasAnnotation(scaled.ObjectMeta, annotationMinSize):
		return refuse("the annotation %s of %s is not a number; correct it", annotationMinSize, scaled)
	case int(scaled.Spec.Replicas) <= max(minimum, 0):
		return refuse("%s is at its minimum size of %d; lower %s, or have the Machine replaced", scaled, minimum, annotationMinSize)
	}
	for _, planned := range t.cluster.Spec.Topology.Workers.MachineDeployments {
		if planned.Replicas != nil && planned.Name == scaled.Labels[labelTopologyName] {
			return refuse("the topology of %s sets the replicas of %s, and would set them back; take replicas out of it, or have the Machine replaced", t.cluster, scaled)
		}
	}
	rollout, chosen := p.checkNoRollout(ctx, t), p.checkChosenFirst(ctx, t)
	if errors.Is(rollout, errNotCaughtUp) {
		return cmp.Or(chosen, rollout)
	}
	return cmp.Or(rollout, chosen)
}

// checkNoRollout is needed because a MachineDeployment spreads a change of its replicas over all its sets that have any.
func (p *Provider) checkNoRollout(ctx context.Context, t target) error {
	if t.deployment == nil {
		return nil
	}
	sets, err := p.client.owned(ctx, setKind, t.deployment)
	switch observed := t.deployment.Status.ObservedGeneration; {
	case err != nil:
		return err
	case slices.ContainsFunc(sets, func(set *object) bool { return set.UID != t.set.UID && set.Spec.Replicas+set.Status.Replicas > 0 }):
		return refuse("%s is in a rollout, and might remove another Machine; wait for that to finish", t.deployment)
	case !t.followed() || (observed > 0 && observed < t.deployment.Generation):
		return fmt.Errorf("%w with the last change of %s; if that lasts, check its controller", errNotCaughtUp, t.deployment)
	}
	return nil
}

// checkChosenFirst looks for a Machine that the set could delete in place of ours.
func (p *Provider) checkChosenFirst(ctx context.Context, t target) error {
	siblings, err := p.client.owned(ctx, machineKind, t.set)
	var rivals []string
	for _, sibling := range siblings {
		mark, marked := sibling.Annotations[annotationDeleteFirst]
		switch {
		case !marked || sibling.deleting() || sibling.UID == t.machine.UID:
		case mark == ourMark:
			err = fmt.Errorf("%w, that of %s; if it was abandoned, remove that Machine's annotation %s", errOtherShrink, sibling, annotationDeleteFirst)
		default:
			rivals = append(rivals, sibling.Name)
		}
	}
	if len(rivals) > 0 {
		return refuse("Machine %s has the annotation %s, and could be removed in place of this one; remove that annotation", text.List(rivals, 3), annotationDeleteFirst)
	}
	return err
}

// checkPermitted tries each write as a dry run, so that a missing permission or a webhook shows before the drain.
func (p *Provider) checkPermitted(ctx context.Context, t target, replace bool) error {
	dryRun := []string{metav1.DryRunAll}
	_, err := p.client.send(ctx, t.machine, change{}, dryRun)
	if err == nil && !replace && t.set != nil {
		_, err = p.client.send(ctx, t.scaled(), change{}, dryRun)
	}
	if err == nil {
		err = p.client.delete(ctx, t.machine, dryRun)
	}
	return err
}
