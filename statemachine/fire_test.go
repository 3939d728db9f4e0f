package statemachine_test

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	sm "github.com/sundown-dev/sundown/statemachine"
)

// states says how each state shows on a node.
var states = map[sm.State]struct {
	phase              v1alpha1.Phase
	committed, refused bool
}{
	sm.InService:         {phase: inService},
	sm.Underutilized:     {phase: underutilized},
	sm.Terminable:        {phase: terminable},
	sm.Draining:          {phase: draining},
	sm.DrainingCommitted: {phase: draining, committed: true},
	sm.Drained:           {phase: drained},
	sm.Committed:         {phase: drained, committed: true},
	sm.Refused:           {phase: drained, committed: true, refused: true},
	sm.Terminated:        {phase: terminated, committed: true},
}

func fire(t require.TestingT, from sm.State, event sm.Event, facts sm.Facts) *sm.Transition {
	facts.Committed, facts.Refused = states[from].committed, states[from].refused
	require.Equal(t, from, sm.StateOf(states[from].phase, facts))
	transition, err := sm.Fire(states[from].phase, event, facts)
	require.NoError(t, err)
	return transition
}

func TestTheCommitChangesOnlyFromTheRightStateAndWithTheRightFacts(t *testing.T) {
	type phases = map[sm.State]v1alpha1.Phase
	for _, tc := range []struct {
		event sm.Event
		// to has the phase after the event, for each state that allows it.
		to                phases
		enough, notEnough []sm.Facts
	}{{
		event: sm.Commit, to: phases{sm.Drained: drained},
		enough:    []sm.Facts{{Sealed: true, Live: sm.FoundNothing}, {MachineGone: true}},
		notEnough: []sm.Facts{{}, {Sealed: true}, {Live: sm.FoundNothing}, {Sealed: true, Live: sm.FoundPods}, {MachineGoing: true}},
	}, {
		event: sm.Refuse, to: phases{sm.Committed: drained},
		enough:    []sm.Facts{{ProviderRefuses: true}},
		notEnough: []sm.Facts{{}, {MachineRuns: true}, {Cancelled: true}},
	}, {
		event: sm.Resume, to: phases{sm.Refused: drained},
		enough:    []sm.Facts{{MachineGoing: true}},
		notEnough: []sm.Facts{{}, {MachineRuns: true}, {Sealed: true, Live: sm.FoundNothing}},
	}, {
		event: sm.Lift, to: phases{sm.Refused: drained},
		enough:    []sm.Facts{{MachineRuns: true}},
		notEnough: []sm.Facts{{}, {MachineGoing: true}, {MachineGone: true}, {ProviderRefuses: true}, {Cancelled: true}},
	}, {
		event: sm.TakeOver, to: phases{sm.Committed: drained, sm.Refused: drained, sm.DrainingCommitted: draining, sm.Terminated: drained},
		enough:    []sm.Facts{{TakenOver: true}, {TakenOver: true, Deleting: true}},
		notEnough: []sm.Facts{{}, {NodeReady: true, MachineRuns: true}},
	}} {
		t.Run(string(tc.event), func(t *testing.T) {
			for from := range states {
				for _, facts := range tc.notEnough {
					require.Nil(t, fire(t, from, tc.event, facts), "from %s with %+v", from, facts)
				}
				for _, facts := range tc.enough {
					got, story := fire(t, from, tc.event, facts), fmt.Sprintf("from %s with %+v", from, facts)
					to, allowed := tc.to[from]
					if !allowed {
						require.Nil(t, got, story)
						continue
					}
					require.NotNil(t, got, story)
					require.Equal(t, sm.Transition{Event: tc.event, From: states[from].phase, To: to, When: got.When}, *got, story)
				}
			}
		})
	}
}

// Fire returns only phases, which these events do not change, so the states are read from the table.
func TestOnlyLiftAndTakeOverEndACommit(t *testing.T) {
	ends, makes := map[sm.Event]bool{}, map[sm.Event]bool{}
	for _, rule := range sm.Rules() {
		for _, edge := range rule.Edges {
			switch from, to := states[edge.From], states[edge.To]; {
			case from.committed && !to.committed:
				ends[rule.Event] = true
			case !from.committed && to.committed:
				makes[rule.Event] = true
			}
			require.Equal(t, rule.Event == sm.Refuse, edge.To == sm.Refused, "%s to %s", rule.Event, edge.To)
		}
	}
	require.Equal(t, map[sm.Event]bool{sm.Lift: true, sm.TakeOver: true}, ends)
	require.Equal(t, map[sm.Event]bool{sm.Commit: true, sm.Vanish: true}, makes)
}

// drawFacts goes by the struct's fields, so that a new fact is covered too.
func drawFacts(t *rapid.T) sm.Facts {
	facts := sm.Facts{Live: rapid.SampledFrom([]sm.LiveRead{sm.FoundNothing, sm.FoundPods, sm.NotRead}).Draw(t, "Live")}
	for field, value := range reflect.ValueOf(&facts).Elem().Fields() {
		if value.Kind() == reflect.Bool {
			value.SetBool(rapid.Bool().Draw(t, field.Name))
		}
	}
	return facts
}

func TestADrainOnlyRemovalIsNeverCommittedOrTerminated(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		facts := drawFacts(t)
		facts.DrainOnly = true
		for _, rule := range sm.Rules() {
			for _, edge := range rule.Edges {
				if edge.To == sm.Committed || edge.To == sm.Terminated {
					require.Nil(t, fire(t, edge.From, rule.Event, facts), "%s from %s", rule.Event, edge.From)
				}
			}
		}
	})
}

func TestADrainOnlyRemovalIsDrainedAndCancelledLikeAnother(t *testing.T) {
	facts := sm.Facts{DrainOnly: true, Requested: true, PreflightPassed: true, HasSlot: true, Sealed: true, Live: sm.FoundNothing}
	require.NotNil(t, fire(t, sm.InService, sm.Request, facts))
	require.NotNil(t, fire(t, sm.Terminable, sm.Admit, facts))
	require.NotNil(t, fire(t, sm.Draining, sm.Finish, facts))
	require.Nil(t, fire(t, sm.Drained, sm.Commit, facts))
	require.NotNil(t, fire(t, sm.Drained, sm.Cancel, sm.Facts{DrainOnly: true, Cancelled: true}))
}
