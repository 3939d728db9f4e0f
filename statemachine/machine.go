package statemachine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/looplab/fsm"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// Transition is a change of phase or, where From and To are the same, of the commit.
type Transition struct {
	Event    Event
	From, To v1alpha1.Phase
	// When describes the guard, for the manual.
	When string
}

// StateOf returns the state of a node in this phase.
func StateOf(phase v1alpha1.Phase, facts Facts) State {
	switch {
	case phase == v1alpha1.PhaseInService:
		return InService
	case phase == v1alpha1.PhaseDraining && facts.Committed:
		return DrainingCommitted
	case phase == v1alpha1.PhaseDrained && facts.Refused:
		return Refused
	case phase == v1alpha1.PhaseDrained && facts.Committed:
		return Committed
	}
	return State(phase)
}

func (s State) phase() v1alpha1.Phase {
	switch s {
	case InService:
		return v1alpha1.PhaseInService
	case DrainingCommitted:
		return v1alpha1.PhaseDraining
	case Committed, Refused:
		return v1alpha1.PhaseDrained
	default:
		return v1alpha1.Phase(s)
	}
}

// Fire returns the event's transition, or nil if the table has none from here or its guard does not hold.
func Fire(from v1alpha1.Phase, event Event, facts Facts) (*Transition, error) {
	// looplab/fsm accepts any initial state.
	if from != v1alpha1.PhaseInService && !slices.Contains(v1alpha1.Phases(), from) {
		return nil, fmt.Errorf("unknown phase %q", from)
	}
	machine := newMachine(StateOf(from, facts), facts)
	// The guards never wait, and a cancelled context would wedge the machine.
	switch err := machine.Event(context.Background(), string(event)); {
	case errors.As(err, &fsm.CanceledError{}), errors.As(err, &fsm.InvalidEventError{}):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("%s from %s: %w", event, from.Describe(), err)
	}
	rule := rules[slices.IndexFunc(rules, func(r Rule) bool { return r.Event == event })]
	return &Transition{Event: event, From: from, To: State(machine.Current()).phase(), When: rule.When}, nil
}

// Transitions lists every legal change of phase.
func Transitions() []Transition {
	var all []Transition
	for _, rule := range rules {
		for _, edge := range rule.Edges {
			if t := (Transition{rule.Event, edge.From.phase(), edge.To.phase(), rule.When}); t.From != t.To && !slices.Contains(all, t) {
				all = append(all, t)
			}
		}
	}
	return all
}

// Mermaid draws the machine.
func Mermaid() (string, error) {
	return fsm.VisualizeForMermaidWithGraphType(newMachine(InService, Facts{}), fsm.StateDiagram)
}

// newMachine builds a machine for one use. The state lives on the Node, so there is none to keep.
func newMachine(current State, facts Facts) *fsm.FSM {
	var events fsm.Events
	guards := make(fsm.Callbacks, len(rules))
	for _, rule := range rules {
		for _, edge := range rule.Edges {
			events = append(events, fsm.EventDesc{Name: string(rule.Event), Src: []string{string(edge.From)}, Dst: string(edge.To)})
		}
		guards["before_"+string(rule.Event)] = func(_ context.Context, e *fsm.Event) {
			if !rule.guard(facts) || !mayEnter(State(e.Dst), facts) {
				e.Cancel()
			}
		}
	}
	return fsm.NewFSM(string(current), events, guards)
}
