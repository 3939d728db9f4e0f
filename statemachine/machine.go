package statemachine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/looplab/fsm"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// inService stands for the empty phase inside the machine, where a diagram needs a name for it.
const inService = "in_service"

// Next returns the transition that the facts call for, or nil if the node stays where it is.
func Next(from v1alpha1.Phase, facts Facts) (*Transition, error) {
	// looplab/fsm accepts any initial state.
	if from != v1alpha1.PhaseInService && !slices.Contains(v1alpha1.Phases(), from) {
		return nil, fmt.Errorf("unknown phase %q", from)
	}
	machine := newMachine(from, facts)
	for _, r := range rules {
		if machine.Cannot(string(r.event)) {
			continue
		}
		// The guards never wait, and a cancelled context would wedge the machine.
		err := machine.Event(context.Background(), string(r.event))
		if err == nil {
			return &Transition{Event: r.event, From: from, To: phaseOf(machine.Current()), When: r.when}, nil
		}
		if !errors.As(err, &fsm.CanceledError{}) {
			return nil, fmt.Errorf("%s from %s: %w", r.event, from.Describe(), err)
		}
	}
	return nil, nil
}

// Mermaid draws the machine.
func Mermaid() (string, error) {
	return fsm.VisualizeForMermaidWithGraphType(newMachine(v1alpha1.PhaseInService, Facts{}), fsm.StateDiagram)
}

// newMachine builds a machine for one use. The phase lives on the Node, so there is none to keep.
func newMachine(current v1alpha1.Phase, facts Facts) *fsm.FSM {
	events := make(fsm.Events, 0, len(rules))
	guards := make(fsm.Callbacks, len(rules))
	for _, r := range rules {
		event := fsm.EventDesc{Name: string(r.event), Dst: stateOf(r.to)}
		for _, from := range r.from {
			event.Src = append(event.Src, stateOf(from))
		}
		events = append(events, event)
		guards["before_"+event.Name] = func(_ context.Context, e *fsm.Event) {
			if !r.guard(facts) {
				e.Cancel()
			}
		}
	}
	return fsm.NewFSM(stateOf(current), events, guards)
}

func stateOf(phase v1alpha1.Phase) string {
	if phase == v1alpha1.PhaseInService {
		return inService
	}
	return string(phase)
}

func phaseOf(state string) v1alpha1.Phase {
	if state == inService {
		return v1alpha1.PhaseInService
	}
	return v1alpha1.Phase(state)
}
