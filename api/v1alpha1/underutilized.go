package v1alpha1

import (
	"time"

	"k8s.io/utils/ptr"
)

// The defaults of an UnderutilizedSpec, as its schema has them.
const (
	DefaultBelowPercent = 50
	DefaultMinNodeAge   = 5 * time.Minute
	DefaultMinNodes     = 1
	DefaultGiveUpAfter  = 15 * time.Minute
)

// UnderutilizedSpec says when nodes are marked underutilized, and when those leave by themselves.
//
// +kubebuilder:object:generate=true
type UnderutilizedSpec struct {
	// BelowPercent is the utilization below which a node is marked as underutilized. An empty node is always marked, so 0 marks
	// only those.
	// +kubebuilder:default=50
	// +kubebuilder:validation:XValidation:rule="self >= 0 && self <= 100",message="must be from 0 to 100, such as 50"
	// +optional
	BelowPercent *int32 `json:"belowPercent,omitempty"`

	// CountFinishedPods makes finished pods count. They keep their node, and so their logs, until they are deleted.
	// +kubebuilder:default=false
	// +optional
	CountFinishedPods bool `json:"countFinishedPods,omitempty"`

	// TerminateAfter is how long a node stays marked before it is due for removal. If it is unset, nodes are only marked.
	// +optional
	TerminateAfter Duration `json:"terminateAfter,omitempty"`

	// TerminateEmptyAfter is the same for an empty node, counted from when it became empty. If it is unset, terminateAfter applies.
	// +optional
	TerminateEmptyAfter Duration `json:"terminateEmptyAfter,omitempty"`

	// MinNodeAge is the age below which a node is marked, but not removed.
	// +kubebuilder:default="5m"
	// +optional
	MinNodeAge Duration `json:"minNodeAge,omitempty"`

	// MinNodes is how many of the policy's nodes must remain Ready, schedulable and not leaving.
	// +kubebuilder:default=1
	// +kubebuilder:validation:XValidation:rule="self >= 0",message="must be 0 or more, such as 1"
	// +optional
	MinNodes *int32 `json:"minNodes,omitempty"`

	// GiveUpAfter is how long a scale-down may be blocked. It is then cancelled, and the node has a cooldown of the same length.
	// +kubebuilder:default="15m"
	// +kubebuilder:validation:XValidation:rule="self.contains('d') ? self.matches('^0*[1-9]') : duration(self) >= duration('1s')",message="must be at least 1s, such as 15m"
	// +optional
	GiveUpAfter Duration `json:"giveUpAfter,omitempty"`

	// DisposableVolumes names the emptyDir volumes whose data may be lost, such as those of a service mesh. "*" stands for all.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self.all(name, name.matches('^([*]|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$'))",message="each item must be one volume's name in lower case, such as istio-envoy, or '*' alone"
	// +listType=atomic
	// +optional
	DisposableVolumes []string `json:"disposableVolumes,omitempty"`

	// Windows are the times at which a scale-down may start. With none, it always may.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	Windows []Window `json:"windows,omitempty"`
}

// Threshold returns BelowPercent or its default.
func (u *UnderutilizedSpec) Threshold() int32 { return ptr.Deref(u.BelowPercent, DefaultBelowPercent) }

// Removes reports whether marked nodes ever leave. It is false of nil.
func (u *UnderutilizedSpec) Removes() bool {
	return u != nil && (u.TerminateAfter != "" || u.TerminateEmptyAfter != "")
}
