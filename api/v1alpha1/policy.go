package v1alpha1

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// TerminationPolicy says which nodes Sundown manages, and how they leave.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="metadata.name must have at most 63 characters, because it becomes a label's value; for example: workers"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Provider",type=string,JSONPath=`.spec.provider`
// +kubebuilder:printcolumn:name="On-Delete",type=string,JSONPath=`.spec.onDelete`
// +kubebuilder:printcolumn:name="Nodes",type=integer,JSONPath=`.status.nodes`
// +kubebuilder:printcolumn:name="Underutilized",type=integer,JSONPath=`.status.underutilized`
// +kubebuilder:printcolumn:name="Terminable",type=integer,JSONPath=`.status.terminable`
// +kubebuilder:printcolumn:name="Draining",type=integer,JSONPath=`.status.draining`
// +kubebuilder:printcolumn:name="Drained",type=integer,JSONPath=`.status.drained`
// +kubebuilder:printcolumn:name="Blocked",type=integer,JSONPath=`.status.blocked`
// +kubebuilder:printcolumn:name="Priority",type=integer,JSONPath=`.spec.priority`,priority=1
// +kubebuilder:printcolumn:name="Max-Concurrent",type=string,JSONPath=`.spec.maxConcurrent`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type TerminationPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:default={}
	// +optional
	Spec TerminationPolicySpec `json:"spec,omitempty"`
	// +optional
	Status TerminationPolicyStatus `json:"status,omitzero"`
}

// TerminationPolicySpec holds a policy's settings. Every field is optional.
//
// +kubebuilder:object:generate=true
// +kubebuilder:validation:XValidation:rule="!has(self.triggers) || self.provider != 'None' || self.triggers.all(t, t.action == 'Drain')",message="a trigger's action is Terminate, which is the default, but provider None cannot terminate a machine: it would keep running without its Node; set a provider, or action: Drain"
type TerminationPolicySpec struct {
	// NodeSelector is a label selector for the nodes that the policy manages. If it is empty, it selects all nodes. It selects
	// control-plane and etcd nodes only if it asks for their role label.
	// +optional
	NodeSelector Selector `json:"nodeSelector,omitempty"`

	// Priority decides which policy manages a node that several select. The highest priority wins, and then the first name.
	// +kubebuilder:default=0
	// +optional
	Priority int32 `json:"priority,omitempty"`

	// OnDelete says what happens when someone deletes a node. Convert denies the delete, and starts a removal that can be
	// cancelled. Hold allows it, and keeps the Node with a finalizer until the removal is done, so kubectl waits and exits 0.
	// +kubebuilder:default=Convert
	// +optional
	OnDelete OnDelete `json:"onDelete,omitempty"`

	Settings `json:",inline"`

	// Underutilized turns on the marking of nodes that are little used, and can turn on scale-down.
	// +optional
	Underutilized *UnderutilizedSpec `json:"underutilized,omitempty"`

	// Triggers remove or drain nodes that are old, broken or about to be interrupted. Of several that match, the first applies.
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=name
	// +optional
	Triggers []Trigger `json:"triggers,omitempty"`

	// MaxUnhealthy is how many of the policy's nodes may be not Ready, or match a trigger's condition: a number, or a
	// percentage, rounded up. With more, and for five minutes afterwards, no trigger and no scale-down starts.
	// +kubebuilder:default="20%"
	// +kubebuilder:validation:XValidation:rule=`type(self) == int ? self >= 0 && self <= 1000000 : self.matches('^(100|[1-9]?[0-9])%$')`,message="must be a whole number from 0, without quotes, such as 3, or a percentage up to 100%, such as 20%"
	// +optional
	MaxUnhealthy *intstr.IntOrString `json:"maxUnhealthy,omitempty"`
}

// Settings are the part of a policy that a removal needs to its end. They are recorded on the Node,
// so that one which cannot be cancelled outlives its policy.
//
// +kubebuilder:object:generate=true
type Settings struct {
	// Provider is what terminates the machines: AWS, ClusterAPI, HTTP or None. None deletes the Node, and leaves the machine
	// running.
	// +kubebuilder:default=None
	// +optional
	Provider ProviderName `json:"provider,omitempty"`

	// AfterDelete says what a delete or a trigger does to the machine's group: Replace the machine, or Shrink the group. A
	// scale-down always shrinks.
	// +kubebuilder:default=Replace
	// +optional
	AfterDelete AfterDelete `json:"afterDelete,omitempty"`

	// MaxConcurrent is the number of slots: how many of the policy's nodes may be draining or drained at once. It is a number, or a
	// percentage of the policy's nodes, rounded up. 0 pauses the policy.
	// +kubebuilder:default="10%"
	// +kubebuilder:validation:XValidation:rule=`type(self) == int ? self >= 0 && self <= 1000000 : self.matches('^(100|[1-9]?[0-9])%$')`,message="must be a whole number from 0, without quotes, such as 3, or a percentage up to 100%, such as 10%"
	// +optional
	MaxConcurrent *intstr.IntOrString `json:"maxConcurrent,omitempty"`

	// WaitForRoom makes a deleted node wait, before its cordon, until its pods would fit on other nodes. An urgent node does not
	// wait.
	// +kubebuilder:default=false
	// +optional
	WaitForRoom bool `json:"waitForRoom,omitempty"`

	// WaitForReplacement makes a removal keep its slot until a new node of the policy is Ready and takes pods. If it is unset, a
	// trigger waits, and a delete waits only if it asks to. If it is false, nothing waits, and missing replacements are forgotten.
	// +optional
	WaitForReplacement *bool `json:"waitForReplacement,omitempty"`

	// RollBy is the key of a node label, such as topology.kubernetes.io/zone. Only nodes with one value of that label drain at a
	// time. Each value is finished, replacements included, before the next starts.
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:XValidation:rule=`self.matches('^(([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$')`,message="must be the key of one node label, with no value, such as topology.kubernetes.io/zone"
	// +optional
	RollBy string `json:"rollBy,omitempty"`

	// Drain says how a node is emptied.
	// +kubebuilder:default={}
	// +optional
	Drain DrainSpec `json:"drain,omitempty"`
}

// Slots returns how many of so many nodes may be draining or drained at once.
func (s Settings) Slots(nodes int) int {
	slots, err := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(s.MaxConcurrent, intstr.FromString("10%")), nodes, true)
	if err != nil {
		return 0
	}
	return slots
}

// forRecord returns the settings with their days as hours, since the first release reads no days.
func (s Settings) forRecord() *Settings {
	for _, d := range []*Duration{&s.Drain.Deadline, &s.Drain.StuckAfter, &s.Drain.VolumeTimeout, &s.Drain.LoadBalancerDelay} {
		*d = d.inHours()
	}
	return &s
}

// Paused reports whether maxConcurrent is 0.
func (s Settings) Paused() bool { return s.Slots(1) == 0 }

// OnDelete says what a delete of a managed node does.
//
// +kubebuilder:validation:Enum=Convert;Hold
type OnDelete string

// The choices.
const (
	OnDeleteConvert OnDelete = "Convert"
	OnDeleteHold    OnDelete = "Hold"
)

// ProviderName names a way to terminate machines.
//
// +kubebuilder:validation:Enum=None;AWS;HTTP;ClusterAPI
type ProviderName string

// The providers.
const (
	// ProviderNone only deletes the Node, and leaves the machine running.
	ProviderNone       ProviderName = "None"
	ProviderAWS        ProviderName = "AWS"
	ProviderHTTP       ProviderName = "HTTP"
	ProviderClusterAPI ProviderName = "ClusterAPI"
)

// OrNone fills in the default.
func (p ProviderName) OrNone() ProviderName { return cmp.Or(p, ProviderNone) }

// Terminates reports whether the provider ends machines.
func (p ProviderName) Terminates() bool { return p.OrNone() != ProviderNone }

// AfterDelete says what a requested removal does to the machine's group.
//
// +kubebuilder:validation:Enum=Replace;Shrink
type AfterDelete string

// The choices.
const (
	AfterDeleteReplace AfterDelete = "Replace"
	AfterDeleteShrink  AfterDelete = "Shrink"
)

// ConditionReady is true of a policy that can do all that it says.
const ConditionReady = "Ready"

// ReasonProviderNotConfigured is why a policy is not Ready if the controller was started without its provider.
const ReasonProviderNotConfigured = "ProviderNotConfigured"

// NotReady returns the policy's Ready condition if it is false of the present spec, and otherwise nil.
func (p *TerminationPolicy) NotReady() *metav1.Condition {
	if ready := meta.FindStatusCondition(p.Status.Conditions, ConditionReady); ready != nil &&
		ready.Status == metav1.ConditionFalse && ready.ObservedGeneration == p.Generation {
		return ready
	}
	return nil
}

// TerminationPolicyStatus counts the policy's nodes.
//
// +kubebuilder:object:generate=true
type TerminationPolicyStatus struct {
	// ObservedGeneration is the generation that the conditions describe.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Nodes counts all the nodes that the policy manages.
	// +optional
	Nodes int32 `json:"nodes"`
	// Underutilized counts the nodes in the phase underutilized.
	// +optional
	Underutilized int32 `json:"underutilized"`
	// Terminable counts the nodes in the phase terminable.
	// +optional
	Terminable int32 `json:"terminable"`
	// Draining counts the nodes in the phase draining.
	// +optional
	Draining int32 `json:"draining"`
	// Drained counts the nodes in the phase drained.
	// +optional
	Drained int32 `json:"drained"`
	// Terminated counts the nodes in the phase terminated.
	// +optional
	Terminated int32 `json:"terminated"`
	// Blocked counts the nodes, in any phase, that have the label sundown.dev/blocked-by.
	// +optional
	Blocked int32 `json:"blocked"`
	// Roll is the roll that is running, or else the last one.
	// +optional
	Roll *Roll `json:"roll,omitempty"`
	// Triggers has an entry for each of the policy's triggers.
	// +listType=atomic
	// +optional
	Triggers []TriggerStatus `json:"triggers,omitempty"`
	// Brake is set while maxUnhealthy keeps triggers and scale-down from starting.
	// +optional
	Brake *Brake `json:"brake,omitempty"`
	// Conditions has one condition, Ready.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Brake says that more of a policy's nodes are unhealthy than maxUnhealthy allows, or were in the last five minutes.
//
// +kubebuilder:object:generate=true
type Brake struct {
	// Since is when the brake went on.
	Since metav1.Time `json:"since"`
	// Unhealthy counts the unhealthy nodes. It stops changing once until is set.
	Unhealthy int32 `json:"unhealthy"`
	// Allowed is maxUnhealthy as a number of nodes. It stops changing once until is set.
	Allowed int32 `json:"allowed"`
	// MaxUnhealthy is the setting that the brake goes by. Raising that far enough releases the brake at once.
	MaxUnhealthy string `json:"maxUnhealthy"`
	// Until is when the brake is released. It is set once few enough nodes are unhealthy.
	// +optional
	Until *metav1.Time `json:"until,omitempty"`
}

// TerminationPolicyList is a list of policies.
//
// +kubebuilder:object:root=true
type TerminationPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []TerminationPolicy `json:"items"`
}
