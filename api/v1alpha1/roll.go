package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Roll is a run of removals that wait for their replacements, or go by rollBy.
//
// +kubebuilder:object:generate=true
type Roll struct {
	// Started is when the roll began.
	Started metav1.Time `json:"started"`
	// Finished is set once no node is waiting or leaving, and no replacement is owed. The next removal starts another roll.
	// +optional
	Finished *metav1.Time `json:"finished,omitempty"`

	// Done counts the nodes that have gone, and for which no replacement is owed.
	Done int32 `json:"done"`
	// Leaving counts the nodes that are draining or drained.
	Leaving int32 `json:"leaving"`
	// Waiting counts the nodes that have not started.
	Waiting int32 `json:"waiting"`
	// Owed counts the nodes that have gone, and have no replacement that takes pods.
	Owed int32 `json:"owed"`
	// OwedSince is when the earliest of the missing replacements became owed.
	// +optional
	OwedSince *metav1.Time `json:"owedSince,omitempty"`

	// PoolSize is how many nodes the policy will have with its replacements. A percentage in maxConcurrent is of that.
	PoolSize int32 `json:"poolSize"`
	// Current is the label, as key=value, of the nodes whose turn it is under rollBy.
	// +optional
	Current string `json:"current,omitempty"`
	// Nodes are those that are leaving or are owed a replacement, and those that were replaced most recently.
	// +listType=atomic
	// +optional
	Nodes []RolledNode `json:"nodes,omitempty"`
}

// RolledNode is one node of a Roll. It is written before the node's commit, and outlives the Node.
//
// +kubebuilder:object:generate=true
type RolledNode struct {
	NodeReference `json:",inline"`
	// DrainStarted tells this removal of the node from any other. Only a node that was created since can replace it.
	DrainStarted metav1.MicroTime `json:"drainStarted"`
	// RollBy is the node's rollBy label as key=value, unless the node was urgent.
	// +optional
	RollBy string `json:"rollBy,omitempty"`
	// NeedsReplacement is set if the node keeps its slot until it has a replacement.
	// +optional
	NeedsReplacement bool `json:"needsReplacement,omitempty"`
	// Trigger is the one that removes it, if any. A new node that matches it too is no replacement.
	// +optional
	Trigger string `json:"trigger,omitempty"`
	// NotReplacedBy are nodes that look new enough, but were there before it or have replaced another.
	// +listType=atomic
	// +optional
	NotReplacedBy []types.UID `json:"notReplacedBy,omitempty"`
	// Taints are the keys of the node's own taints, which its replacement may have too.
	// +listType=atomic
	// +optional
	Taints []string `json:"taints,omitempty"`

	// OwedSince is set while the node has gone and has no replacement.
	// +optional
	OwedSince *metav1.Time `json:"owedSince,omitempty"`
	// Missing says why there is no replacement yet.
	// +optional
	Missing string `json:"missing,omitempty"`
	// ReplacedBy is the node that takes pods in its place. If that stops being true during the roll, a replacement is owed again.
	// +optional
	ReplacedBy *NodeReference `json:"replacedBy,omitempty"`
}

// NodeReference names one Node, and no other that has had its name.
type NodeReference struct {
	// Name is the Node's name.
	Name string `json:"name"`
	// UID tells the Node from others of that name.
	UID types.UID `json:"uid"`
}

// Running reports whether there is a roll, and it has not finished.
func (r *Roll) Running() bool { return r != nil && r.Finished == nil }

// Find returns the roll's record of the Node, or nil.
func (r *Roll) Find(uid types.UID) *RolledNode {
	if r == nil {
		return nil
	}
	for i := range r.Nodes {
		if r.Nodes[i].UID == uid {
			return &r.Nodes[i]
		}
	}
	return nil
}
