package provider

import "context"

// None leaves the machine running, so that only the Node is deleted.
type None struct{}

// Check accepts every machine.
func (None) Check(context.Context, Machine) (State, error) { return Running, nil }

// Terminate has nothing to do, and so is done at once.
func (None) Terminate(context.Context, Machine) (State, error) { return Gone, nil }

// Status never reports a machine gone, since None cannot know.
func (None) Status(context.Context, Machine) (State, error) { return Running, nil }
