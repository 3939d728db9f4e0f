package statemachine_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	sm "github.com/sundown-dev/sundown/statemachine"
)

const (
	inService     = v1alpha1.PhaseInService
	underutilized = v1alpha1.PhaseUnderutilized
	terminable    = v1alpha1.PhaseTerminable
	draining      = v1alpha1.PhaseDraining
	drained       = v1alpha1.PhaseDrained
	terminated    = v1alpha1.PhaseTerminated
)

func TestNext(t *testing.T) {
	type edge struct{ from, to v1alpha1.Phase }
	untested := map[edge]bool{}
	for _, transition := range sm.Transitions() {
		untested[edge{transition.From, transition.To}] = true
	}
	for _, tc := range []struct {
		from  v1alpha1.Phase
		facts sm.Facts
		to    v1alpha1.Phase
	}{
		{inService, sm.Facts{}, inService},
		{inService, sm.Facts{Idle: true, Due: true, Safe: true}, underutilized},
		{inService, sm.Facts{Idle: true, Requested: true}, terminable},
		{inService, sm.Facts{Deleting: true}, terminable},
		{underutilized, sm.Facts{Due: true, Safe: true}, inService},
		{underutilized, sm.Facts{Idle: true, Due: true}, underutilized},
		{underutilized, sm.Facts{Idle: true, Safe: true}, underutilized},
		{underutilized, sm.Facts{Idle: true, Due: true, Safe: true}, terminable},
		{underutilized, sm.Facts{Requested: true}, terminable},
		{terminable, sm.Facts{PreflightPassed: true}, terminable},
		{terminable, sm.Facts{HasSlot: true}, terminable},
		{terminable, sm.Facts{PreflightPassed: true, HasSlot: true}, draining},
		{terminable, sm.Facts{PreflightPassed: true, HasSlot: true, Cancelled: true}, inService},
		{terminable, sm.Facts{MachineGone: true}, terminated},
		{terminable, sm.Facts{MachineGone: true, NodeReady: true}, terminable},
		{draining, sm.Facts{Sealed: true}, draining},
		{draining, sm.Facts{Live: sm.FoundNothing}, draining},
		{draining, sm.Facts{Sealed: true, Live: sm.FoundPods}, draining},
		{draining, sm.Facts{Sealed: true, Live: sm.FoundNothing}, drained},
		{draining, sm.Facts{MachineGone: true}, terminated},
		{draining, sm.Facts{Cancelled: true}, inService},
		{draining, sm.Facts{Cancelled: true, Deleting: true}, draining},
		{drained, sm.Facts{Live: sm.FoundPods}, draining},
		{drained, sm.Facts{Live: sm.FoundPods, Committed: true}, drained},
		{drained, sm.Facts{Cancelled: true}, inService},
		{drained, sm.Facts{Cancelled: true, Committed: true}, drained},
		{drained, sm.Facts{MachineGone: true}, drained},
		{drained, sm.Facts{Committed: true, MachineGone: true}, terminated},
		{drained, sm.Facts{Live: sm.FoundPods, Committed: true, TerminateDue: true}, draining},
		{terminated, sm.Facts{TakenOver: true}, drained},
		{terminated, sm.Facts{Cancelled: true, Requested: true, Live: sm.FoundPods}, terminated},
	} {
		story := fmt.Sprintf("from %s with %+v", tc.from.Describe(), tc.facts)
		transition, err := sm.Next(tc.from, tc.facts)
		require.NoError(t, err, story)
		if tc.to == tc.from {
			require.Nil(t, transition, story)
			continue
		}
		require.NotNil(t, transition, story)
		require.Equal(t, tc.to, transition.To, story)
		require.Contains(t, sm.Transitions(), *transition)
		delete(untested, edge{tc.from, tc.to})
	}
	require.Empty(t, untested)
}

func TestNextRefusesAnUnknownPhase(t *testing.T) {
	_, err := sm.Next("Draining", sm.Facts{})
	require.ErrorContains(t, err, `unknown phase "Draining"`)
}
