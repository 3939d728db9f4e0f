package v1alpha1

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// DefaultTriggerGiveUpAfter is a Trigger's, as its schema has it.
const DefaultTriggerGiveUpAfter = time.Hour

// Trigger starts the removal of each node that matches all of its matchers: olderThan, condition, taint and selector.
//
// +kubebuilder:object:generate=true
// +kubebuilder:validation:XValidation:rule="has(self.olderThan) || has(self.condition) || has(self.taint) || has(self.selector)",message="a trigger needs at least one of olderThan, condition, taint and selector"
// +kubebuilder:validation:XValidation:rule="!self.urgent || self.action == 'Drain'",message="urgent needs action: Drain, because a machine is never terminated without a slot"
// +kubebuilder:validation:XValidation:rule="!self.urgent || has(self.taint) || has(self.condition)",message="urgent needs a taint, or a condition other than Ready"
// +kubebuilder:validation:XValidation:rule="!self.urgent || !has(self.condition) || !self.condition.type.matches('(?i)^ready$')",message="urgent cannot go with the condition Ready, because an outage would then drain every node at once"
// +kubebuilder:validation:XValidation:rule="!self.urgent || !has(self.taint) || !(self.taint in ['node.kubernetes.io/not-ready', 'node.kubernetes.io/unreachable'])",message="urgent cannot go with a taint that mirrors the condition Ready, because an outage would then drain every node at once"
type Trigger struct {
	// Name is a DNS label, and becomes the node's sundown.dev/reason. The names requested, underutilized and maintenance are
	// reserved.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule=`self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')`,message="must be a DNS label: lower-case letters and digits, with - between them, such as kernel-deadlock"
	// +kubebuilder:validation:XValidation:rule=`!self.matches('(?i)^(requested|underutilized|maintenance)$')`,message="is reserved: Requested, Underutilized and Maintenance are Sundown's own reasons"
	Name string `json:"name"`

	// OlderThan matches a Node that was created longer ago than this, such as 30d.
	// +optional
	OlderThan Duration `json:"olderThan,omitempty"`

	// Condition matches a node that has this condition with this status.
	// +optional
	Condition *TriggerCondition `json:"condition,omitempty"`

	// Taint matches a node that has a taint with this key, whatever its value and effect.
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:XValidation:rule=`self.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')`,message="must be the key of one taint, with no value or effect, such as example.com/spot-interruption"
	// +kubebuilder:validation:XValidation:rule=`!self.matches('^(sundown[.]dev/.*|node[.]kubernetes[.]io/unschedulable)$')`,message="is set by a drain itself, so the trigger would keep its own cause alive"
	// +optional
	Taint string `json:"taint,omitempty"`

	// Selector matches a node by its labels. It may not use the labels that a drain sets.
	// +kubebuilder:validation:XValidation:rule="(has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions) && size(self.matchExpressions) > 0)",message="needs matchLabels or matchExpressions, or it would match every node"
	// +kubebuilder:validation:XValidation:rule="['sundown.dev/phase', 'sundown.dev/reason', 'sundown.dev/blocked-by', 'sundown.dev/sealed', 'node.kubernetes.io/exclude-from-external-load-balancers'].all(k, !(has(self.matchLabels) && k in self.matchLabels) && !(has(self.matchExpressions) && self.matchExpressions.exists(e, e.key == k)))",message="cannot use a label that a drain sets, such as sundown.dev/phase or exclude-from-external-load-balancers: the drain would change whether the node matches"
	// +optional
	Selector *Selector `json:"selector,omitempty"`

	// For is how long a node must have matched, without a break.
	// +kubebuilder:default="0s"
	// +optional
	For Duration `json:"for,omitempty"`

	// Action is Terminate or Drain. Terminate needs a provider other than None. Drain keeps the node drained until it no longer
	// matches.
	// +kubebuilder:default=Terminate
	// +optional
	Action TriggerAction `json:"action,omitempty"`

	// Deadline is how long the drain may take. To meet it, Sundown overrides PodDisruptionBudgets and shortens grace periods.
	// +optional
	Deadline Duration `json:"deadline,omitempty"`

	// Urgent starts the drain at once. It needs no slot, and ignores windows, the brake, a cooldown and do-not-disrupt on the node.
	// It is allowed only with the action Drain, and only on a taint or a condition other than Ready.
	// +kubebuilder:default=false
	// +optional
	Urgent bool `json:"urgent,omitempty"`

	// GiveUpAfter is how long a Terminate with no deadline may be blocked before it is cancelled. It is also the node's cooldown
	// after any cancel.
	// +kubebuilder:default="1h"
	// +kubebuilder:validation:XValidation:rule="self.contains('d') ? self.matches('^0*[1-9]') : duration(self) >= duration('1s')",message="must be at least 1s, such as 1h"
	// +optional
	GiveUpAfter Duration `json:"giveUpAfter,omitempty"`

	// Windows are the times at which a drain may start, with the fields of underutilized.windows. With none, it always may.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	Windows []Window `json:"windows,omitempty"`
}

// TriggerCondition is a condition of a Node, and the status of it that is bad.
//
// +kubebuilder:validation:XValidation:rule="!self.type.matches('(?i)^ready$') || !self.status.matches('(?i)^true$')",message="Ready with the status True is a healthy node; match the status False or Unknown"
type TriggerCondition struct {
	// Type is the type of the condition, such as KernelDeadlock. Case does not matter.
	// +kubebuilder:validation:MaxLength=316
	// +kubebuilder:validation:XValidation:rule=`self.matches('^[A-Za-z0-9]([-A-Za-z0-9_./]*[A-Za-z0-9])?$')`,message="must be the type of one condition, such as KernelDeadlock"
	Type string `json:"type"`

	// Status is "True", "False" or "Unknown", in quotes. Case does not matter.
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:XValidation:rule=`self.matches('(?i)^(true|false|unknown)$')`,message="must be one of True, False and Unknown, in quotes"
	Status string `json:"status"`
}

// TriggerAction says how a trigger's removal ends.
//
// +kubebuilder:validation:Enum=Terminate;Drain
type TriggerAction string

// The choices.
const (
	TriggerTerminate TriggerAction = "Terminate"
	TriggerDrain     TriggerAction = "Drain"
)

// Terminates reports whether the action, or its default, is Terminate.
func (t *Trigger) Terminates() bool { return t.Action != TriggerDrain }

// Repairs reports whether the trigger matches a condition, or one of the taints that mirror Ready.
func (t *Trigger) Repairs() bool {
	return t.Condition != nil || t.Taint == corev1.TaintNodeNotReady || t.Taint == corev1.TaintNodeUnreachable
}

// LabelSelector parses the selector. Without one, every node is selected.
func (t *Trigger) LabelSelector() (labels.Selector, error) {
	if t.Selector == nil {
		return labels.Everything(), nil
	}
	selector, err := t.Selector.parse()
	if err != nil {
		return nil, fmt.Errorf("selector: %w", err)
	}
	return selector, nil
}

// Schedule parses the windows. After an error none of them may be taken as open.
func (t *Trigger) Schedule() (Schedule, error) { return parseWindows("windows", t.Windows) }

// TriggerStatus counts the nodes of one trigger.
type TriggerStatus struct {
	// Name is the trigger's name.
	Name string `json:"name"`
	// Matching counts the nodes that match the trigger now, for however long.
	Matching int32 `json:"matching"`
	// Leaving counts the nodes that have the trigger as their sundown.dev/reason.
	Leaving int32 `json:"leaving"`
}

// UnhealthyLimit returns how many of so many nodes may be unhealthy before automatic removals stop.
func (s *TerminationPolicySpec) UnhealthyLimit(nodes int) int {
	limit, err := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(s.MaxUnhealthy, intstr.FromString("20%")), nodes, true)
	if err != nil {
		return 0
	}
	return limit
}

// RemovesAutomatically reports whether the policy has a trigger, or scales down.
func (s *TerminationPolicySpec) RemovesAutomatically() bool {
	return len(s.Triggers) > 0 || s.Underutilized.Removes()
}
