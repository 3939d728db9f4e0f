package v1alpha1

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Displaced is what a scale-down has to see running elsewhere before it gives up the machine.
type Displaced struct {
	Workloads []DisplacedWorkload `json:"workloads"`
	// Left is how many pods the node had left at Removal.BlockedSince.
	Left int `json:"left,omitempty"`
}

// WorkloadReference names the controller of some pods. That of a ReplicaSet's pods is the ReplicaSet's own, if it has one.
type WorkloadReference struct {
	Group     string    `json:"group,omitempty"`
	Kind      string    `json:"kind"`
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	UID       types.UID `json:"uid"`
}

// DisplacedWorkload is a workload as it was before the first eviction of one of its pods.
type DisplacedWorkload struct {
	WorkloadReference
	// Placed counts its pods that had a node, and Ready those of them that were Ready.
	Placed int `json:"placed"`
	Ready  int `json:"ready"`
	// Ordinals has, with commas between, those of a StatefulSet's Ready pods on the node. No other pod stands in for one of them.
	Ordinals string `json:"ordinals,omitempty"`
	// Stall is what has kept it from coming back since StalledSince, if that is of a kind with a time limit.
	Stall        Stall     `json:"stall,omitempty"`
	StalledSince time.Time `json:"stalledSince,omitzero"`
	// Unreplaced is set once an owner of an unknown kind has let a pod go without making another.
	Unreplaced bool `json:"unreplaced,omitempty"`
}

// Stall is a way in which a workload fails to come back.
type Stall string

// The stalls.
const (
	// StallUnschedulable is a replacement pod that the scheduler finds no node for.
	StallUnschedulable Stall = "Unschedulable"
	// StallRefused is a replacement pod that the API server refuses to create.
	StallRefused Stall = "Refused"
	// StallNotCreated is a replacement pod that a built-in controller has not created.
	StallNotCreated Stall = "NotCreated"
	// StallUnknownOwner is the same for an owner that may not want one.
	StallUnknownOwner Stall = "UnknownOwner"
)
