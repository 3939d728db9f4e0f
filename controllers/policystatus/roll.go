package policystatus

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/roll"
)

// rollOf brings the policy's roll up to date.
func (r *reconciler) rollOf(ctx context.Context, policy *v1alpha1.TerminationPolicy, listed []corev1.Node) (*v1alpha1.Roll, error) {
	nodes := make(map[string]*corev1.Node, len(listed))
	for i := range listed {
		nodes[listed[i].Name] = &listed[i]
	}
	if policy.Status.Roll.Running() {
		for i := range policy.Status.Roll.Nodes {
			if err := r.readRolled(ctx, policy, &policy.Status.Roll.Nodes[i], nodes); err != nil {
				return nil, err
			}
		}
	}
	return roll.Update(time.Now(), policy, slices.Collect(maps.Values(nodes))), nil
}

// readRolled adds the entry's node, which may have left the policy. Only the API server is believed that its
// removal was cancelled: an earlier leader may have seen more of it than this cache has.
func (r *reconciler) readRolled(ctx context.Context, policy *v1alpha1.TerminationPolicy, entry *v1alpha1.RolledNode, nodes map[string]*corev1.Node) error {
	read := func(from client.Reader) error {
		nodes[entry.Name] = &corev1.Node{}
		err := from.Get(ctx, client.ObjectKey{Name: entry.Name}, nodes[entry.Name])
		if apierrors.IsNotFound(err) {
			delete(nodes, entry.Name)
		} else if err != nil {
			return fmt.Errorf("read node %s of the roll: %w", entry.Name, err)
		}
		return nil
	}
	if nodes[entry.Name] == nil {
		if err := read(r.client); err != nil {
			return err
		}
	}
	if roll.Ended(entry, nodes[entry.Name], policy.Name) {
		return read(r.live)
	}
	return nil
}

// movesRoll reports whether a drain or a slot may be waiting for the account to show this change of a node. Either may be nil.
func movesRoll(policy *v1alpha1.TerminationPolicy, before, after *corev1.Node) bool {
	switch {
	case after != nil && v1alpha1.PhaseOf(after).Disruptive():
		state, _ := v1alpha1.ReadState(after) // a removal with an unreadable record goes nowhere
		return state.Removal != nil && roll.RequestOf(after, state.Removal).Joins(policy.Spec.Settings) && !roll.Recorded(policy, after, state.Removal)
	case !policy.Status.Roll.Running():
		return false
	case before == nil || after == nil || v1alpha1.PhaseOf(before).Disruptive():
		return true
	}
	return v1alpha1.NodeReady(before) != v1alpha1.NodeReady(after) || !equality.Semantic.DeepEqual(before.Spec, after.Spec) ||
		before.Labels[v1alpha1.LabelPolicy] != after.Labels[v1alpha1.LabelPolicy]
}
