package health

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/trigger"
)

const (
	// JoinsWithin is how long a node that has never been Ready counts as joining.
	JoinsWithin = 10 * time.Minute
	// registersWithin allows for the time between a Node's creation and its first status.
	registersWithin = 2 * time.Second
)

// Class is how a node counts towards its policy's brake.
type Class int

// The classes.
const (
	// LeftOut is for a node that is expected not to work: it is joining, terminating or under maintenance.
	LeftOut Class = iota
	Healthy
	Unhealthy
)

// Of classifies a node with that record. One that a trigger is draining still counts, or a slow outage would never add up.
func Of(now time.Time, node *corev1.Node, state v1alpha1.State, policy *v1alpha1.TerminationPolicy) Class {
	terminating := v1alpha1.Committed(node) || node.DeletionTimestamp != nil ||
		slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == drain.TaintToBeDeleted })
	switch ready := v1alpha1.NodeReady(node); {
	case terminating, Joining(now, node, state), UnderMaintenance(state):
		return LeftOut
	case !ready:
		return Unhealthy
	}
	for i := range policy.Spec.Triggers {
		if trigger.ConditionOf(&policy.Spec.Triggers[i], node) != nil {
			return Unhealthy
		}
	}
	return Healthy
}

// UnderMaintenance is false of a node that still waits for its drain, since nobody has touched that yet.
func UnderMaintenance(state v1alpha1.State) bool {
	return state.Phase.Disruptive() && state.Removal.Reason == v1alpha1.ReasonMaintenance
}

// Joining reports whether the node has never been Ready. A Node keeps no such history, so this is judged at Sundown's
// first look, and recorded.
func Joining(now time.Time, node *corev1.Node, state v1alpha1.State) bool {
	if v1alpha1.NodeReady(node) || node.Labels[v1alpha1.LabelPolicy] != "" {
		return state.Joining && !v1alpha1.NodeReady(node)
	}
	return now.Sub(node.CreationTimestamp.Time) < JoinsWithin && !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		stoppedReporting := c.Status == corev1.ConditionUnknown && c.Reason != "NodeStatusNeverUpdated"
		changedSince := c.Status == corev1.ConditionFalse && c.LastTransitionTime.After(node.CreationTimestamp.Add(registersWithin))
		return c.Type == corev1.NodeReady && (stoppedReporting || changedSince)
	})
}
