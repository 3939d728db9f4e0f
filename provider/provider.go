package provider

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// CallTimeout is the longest that a call is given. Once its context has ended, a provider must send
// nothing more on its behalf: Sundown counts on that before it lets a removal be cancelled again.
const CallTimeout = 25 * time.Second

// State is what a provider knows of a machine.
type State string

// The states.
const (
	Running State = "running"
	// Terminating machines will go with no further call.
	Terminating State = "terminating"
	// Gone machines run nothing and are no longer billed.
	Gone State = "gone"
)

// Machine identifies what is behind a Node. A kubelet can forge every field but Node and UID.
type Machine struct {
	Node       string
	UID        types.UID
	ProviderID string
	Labels     map[string]string
	// Annotations are the Node's. They are shared, and must not be changed.
	Annotations map[string]string
	// SystemUUID and MachineID are what the node reported when its removal was asked for. Either may be empty.
	SystemUUID, MachineID string
	// Replace asks that the machine's group launches a replacement. Otherwise the group shrinks.
	Replace bool
	// Seen is set if Check has found this machine before, so that not finding it now means that it has gone.
	Seen bool
}

// Provider terminates machines. Its methods are called concurrently, for many machines, and may block.
// An error other than a Refusal says nothing about the machine, and the call is repeated.
type Provider interface {
	// Check says whether Terminate would accept the machine, and changes nothing. It runs before a node is cordoned.
	Check(ctx context.Context, machine Machine) (State, error)
	// Terminate starts the machine's termination. It may be called any number of times, from any
	// replica: a machine that is already going is neither terminated nor taken from its group again.
	Terminate(ctx context.Context, machine Machine) (State, error)
	// Status changes nothing. It may refuse only a machine that still runs.
	Status(ctx context.Context, machine Machine) (State, error)
}

// Refusal is a definite rejection: the call has done nothing to the machine, and never will.
type Refusal struct {
	// Message gives the cause and, where there is one, the fix.
	Message string
	// Retained is set if the machine has left its group, and is kept until a person ends it. Its node then frees its slot.
	Retained bool
}

func (r *Refusal) Error() string { return r.Message }

// IsRefusal reports whether err is, or wraps, a Refusal.
func IsRefusal(err error) bool { return errors.As(err, new(*Refusal)) }
