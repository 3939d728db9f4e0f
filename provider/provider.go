// Package provider is the small interface between Sundown and whatever runs the machines.
package provider

import (
	"context"

	"k8s.io/apimachinery/pkg/types"
)

// State is what a provider knows of a machine.
type State string

// The states.
const (
	Running     State = "running"
	Terminating State = "terminating"
	Gone        State = "gone"
)

// Machine identifies what is behind a Node.
type Machine struct {
	Node       string
	UID        types.UID
	ProviderID string
}

// Provider terminates machines.
type Provider interface {
	// Terminate starts the machine's termination. It may be called more than once.
	Terminate(ctx context.Context, machine Machine) (State, error)
}

// None leaves the machine running, so that only the Node is deleted.
type None struct{}

// Terminate has nothing to do, and so is done at once.
func (None) Terminate(context.Context, Machine) (State, error) { return Gone, nil }
