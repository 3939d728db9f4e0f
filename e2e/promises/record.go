package promises

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/hack/localcluster"
)

// Record is what happened to some nodes and their pods.
type Record struct {
	Nodes []Node
	Pods  []History[*corev1.Pod]
	// Workloads are the Deployments, ReplicaSets, StatefulSets and Jobs of those pods.
	Workloads []History[client.Object]
	// Requests are Sundown's own. The renewals of its Lease show when it was running.
	Requests []localcluster.Request
	// Others is what everyone else did. Without it, who asked for a termination is not judged.
	Others *localcluster.Others
}

// Node is what happened under one node's name.
type Node struct {
	Name    string
	History History[*corev1.Node]
	Machine Machine
}

// History is the states under one name, oldest first.
type History[T any] []State[T]

// State is one state of an object, as a watch delivered it.
type State[T any] struct {
	Object T
	// Revision is its resourceVersion. With one etcd, that orders the writes to all kinds.
	Revision uint64
	Gone     bool
	Seen     time.Time
}

// Machine is the HTTP provider's log. It is empty for a node under any other provider.
type Machine struct {
	Calls []Call
	// Accepted is when its termination began, and Went when it was gone. Each is zero until then.
	Accepted, Went time.Time
}

// Call is one call to the provider.
type Call struct {
	At        time.Time
	UID       types.UID
	Terminate bool
	// Live is the Node as the API server had it when a terminate call came, or nil if it could not be read.
	Live *corev1.Node
	// LivePods are the node's pods at that moment, or nil if they could not be read.
	LivePods *corev1.PodList
}

// at returns the last state at or before the revision, if the object existed then.
func (h History[T]) at(revision uint64) (object T, exists bool) {
	for _, state := range h {
		if state.Revision <= revision {
			object, exists = state.Object, !state.Gone
		}
	}
	return object, exists
}

// seenBy returns the last state that the watch had delivered by that time, if the object existed then.
func (h History[T]) seenBy(limit time.Time) (object T, exists bool) {
	for _, state := range h {
		if !state.Seen.After(limit) {
			object, exists = state.Object, !state.Gone
		}
	}
	return object, exists
}

func (h History[T]) ever(was func(T) bool) bool {
	return slices.ContainsFunc(h, func(state State[T]) bool { return was(state.Object) })
}

// endUnseen reports whether the watch missed the object's last states. It then repeats the last one that it knew.
func (h History[T]) endUnseen() bool {
	for i := 1; i < len(h); i++ {
		if h[i].Gone && h[i].Revision == h[i-1].Revision {
			return true
		}
	}
	return false
}
