package v1alpha1

import (
	"fmt"
	"strconv"
	"time"
)

// Duration is a length of time, such as 90s, 1h30m or 30d.
//
// +kubebuilder:validation:MaxLength=32
// +kubebuilder:validation:XValidation:rule=`self.matches('^(0|[0-9]{1,4}d|([0-9]{1,4}d)?([0-9]{1,5}([.][0-9]+)?(ms|s|m|h)){1,4})$')`,message="must be a duration that is not negative, in whole days (d), h, m, s or ms, such as 90s, 15m, 1h30m or 30d"
type Duration string

// Get returns the duration, and whether one is set. It is a string in Go so that no stored value,
// however it got past the schema, can stop every policy from being read.
func (d Duration) Get() (time.Duration, bool) {
	parsed, err := time.ParseDuration(string(d.inHours()))
	return parsed, err == nil && parsed >= 0
}

// inHours writes any days as hours.
func (d Duration) inHours() Duration {
	parts := days.FindStringSubmatch(string(d))
	if parts == nil {
		return d
	}
	count, _ := strconv.Atoi(parts[1]) // at most four digits
	return Duration(fmt.Sprintf("%dh%s", 24*count, parts[2]))
}

// Or returns the duration, or the fallback if none is set.
func (d Duration) Or(fallback time.Duration) time.Duration {
	if parsed, ok := d.Get(); ok {
		return parsed
	}
	return fallback
}

// BarePods says what a requested removal does with pods that no controller will replace.
//
// +kubebuilder:validation:Enum=Evict;Block
type BarePods string

// The choices.
const (
	BarePodsEvict BarePods = "Evict"
	BarePodsBlock BarePods = "Block"
)

// DaemonPods says what becomes of DaemonSet pods when their node is removed.
//
// +kubebuilder:validation:Enum=Stay;Stop
type DaemonPods string

// The choices.
const (
	DaemonPodsStay DaemonPods = "Stay"
	DaemonPodsStop DaemonPods = "Stop"
)

// The defaults of a DrainSpec, as its schema has them.
const (
	DefaultStuckAfter    = time.Minute
	DefaultVolumeTimeout = 5 * time.Minute
)

// DrainSpec says how a node is emptied.
type DrainSpec struct {
	// Deadline is how long a drain for a delete or for maintenance may take. To meet it, Sundown overrides PodDisruptionBudgets and
	// shortens grace periods. If it is unset, they are always honoured.
	// +optional
	Deadline Duration `json:"deadline,omitempty"`

	// StuckAfter is how long to wait for a pod that is still Terminating after the end of its grace period.
	// +kubebuilder:default="1m"
	// +optional
	StuckAfter Duration `json:"stuckAfter,omitempty"`

	// VolumeTimeout is how long to wait for volumes to detach once the pods have gone.
	// +kubebuilder:default="5m"
	// +optional
	VolumeTimeout Duration `json:"volumeTimeout,omitempty"`

	// LoadBalancerDelay is the least time between taking the node out of the load balancers and terminating its machine.
	// +kubebuilder:default="0s"
	// +optional
	LoadBalancerDelay Duration `json:"loadBalancerDelay,omitempty"`

	// BarePods says what a requested removal does with pods that no controller will replace:
	// Evict them, or Block until they finish or someone deletes them.
	// +kubebuilder:default=Evict
	// +optional
	BarePods BarePods `json:"barePods,omitempty"`

	// DaemonPods says what happens to DaemonSet pods. They Stay until the machine ends, or they Stop last, with their grace period.
	// A pod's cluster-autoscaler.kubernetes.io/enable-ds-eviction overrides this.
	// +kubebuilder:default=Stay
	// +optional
	DaemonPods DaemonPods `json:"daemonPods,omitempty"`

	// Surge moves a one-replica Deployment with a rollout instead of an eviction, so that it always has a Ready pod.
	// +kubebuilder:default=false
	// +optional
	Surge bool `json:"surge,omitempty"`

	// ReserveRoom creates a placeholder pod for each pod that has to move, and evicts only once the scheduler has bound them all.
	// So an autoscaler adds any missing node first.
	// +kubebuilder:default=false
	// +optional
	ReserveRoom bool `json:"reserveRoom,omitempty"`
}
