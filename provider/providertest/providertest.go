package providertest

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sundown-dev/sundown/provider"
)

// Subject is a provider, with one running machine and a view of what becomes of it.
type Subject struct {
	Provider provider.Provider
	Machine  provider.Machine
	// Replica is another instance of the provider, over the same machines. Nil: Provider stands in.
	Replica provider.Provider
	// Terminations counts how often the machine was really terminated, or taken from its group.
	// It is nil only for a provider that leaves machines running.
	Terminations func() int
	// Finish lets a termination that has begun come to its end. Nil: it does so by itself.
	Finish func()
	// Protect makes the provider refuse the machine. Nil: it refuses none.
	Protect func()
}

// Run checks the contract of [provider.Provider]. Each part of the suite asks for a new subject.
func Run(t *testing.T, newSubject func(*testing.T) Subject) {
	t.Helper()
	for name, check := range map[string]func(*testing.T, Subject){
		"asking changes nothing":                askingChangesNothing,
		"a terminated machine goes":             terminatedMachineGoes,
		"repeated calls terminate once":         repeatedCallsTerminateOnce,
		"concurrent calls terminate once":       concurrentCallsTerminateOnce,
		"a refusal leaves the machine running":  refusalLeavesMachineRunning,
		"nothing is sent once the context ends": endedContextSendsNothing,
	} {
		t.Run(name, func(t *testing.T) {
			s := newSubject(t)
			if s.Replica == nil {
				s.Replica = s.Provider
			}
			// Sundown, too, terminates only what Check has found.
			requireState(t, s.Provider.Check, s.Machine, provider.Running)
			s.Machine.Seen = true
			check(t, s)
		})
	}
}

func askingChangesNothing(t *testing.T, s Subject) {
	requireState(t, s.Provider.Status, s.Machine, provider.Running)
	requireState(t, s.Replica.Check, s.Machine, provider.Running)
	s.requireTerminations(t, 0)
}

func terminatedMachineGoes(t *testing.T, s Subject) {
	requireState(t, s.Provider.Terminate, s.Machine, provider.Terminating, provider.Gone)
	if s.Terminations == nil {
		requireState(t, s.Provider.Status, s.Machine, provider.Running)
		return
	}
	s.awaitGone(t)
	requireState(t, s.Replica.Status, s.Machine, provider.Gone)
	requireState(t, s.Replica.Check, s.Machine, provider.Gone)
	s.requireTerminations(t, 1)
}

func repeatedCallsTerminateOnce(t *testing.T, s Subject) {
	for _, p := range []provider.Provider{s.Provider, s.Provider, s.Replica} {
		requireState(t, p.Terminate, s.Machine, provider.Terminating, provider.Gone)
	}
	s.awaitGone(t)
	requireState(t, s.Replica.Terminate, s.Machine, provider.Gone)
	s.requireTerminations(t, 1)
}

func concurrentCallsTerminateOnce(t *testing.T, s Subject) {
	var calls sync.WaitGroup
	for range 4 {
		calls.Go(func() {
			// A call that loses the race may fail, and is then repeated. It must not claim that the machine is safe.
			_, err := call(t, s.Provider.Terminate, s.Machine)
			assert.False(t, provider.IsRefusal(err), "refused a machine that is going: %v", err)
		})
	}
	calls.Wait()
	requireState(t, s.Provider.Terminate, s.Machine, provider.Terminating, provider.Gone)
	s.awaitGone(t)
	s.requireTerminations(t, 1)
}

func refusalLeavesMachineRunning(t *testing.T, s Subject) {
	if s.Protect == nil {
		t.Skip("this provider refuses no machine")
	}
	s.Protect()
	_, err := call(t, s.Provider.Terminate, s.Machine)
	require.True(t, provider.IsRefusal(err), "want a refusal, got: %v", err)
	require.NotEmpty(t, err.Error(), "a refusal gives its cause")
	if state, err := call(t, s.Provider.Status, s.Machine); !provider.IsRefusal(err) {
		require.NoError(t, err)
		require.Equal(t, provider.Running, state)
	}
	s.requireTerminations(t, 0)
}

func endedContextSendsNothing(t *testing.T, s Subject) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.Provider.Terminate(ctx, s.Machine); s.Terminations != nil {
		require.Error(t, err)
		require.False(t, provider.IsRefusal(err), "giving up is no refusal: %v", err)
	}
	requireState(t, s.Provider.Status, s.Machine, provider.Running)
	s.requireTerminations(t, 0)
}

type method = func(context.Context, provider.Machine) (provider.State, error)

func call(t *testing.T, m method, machine provider.Machine) (provider.State, error) {
	ctx, cancel := context.WithTimeout(t.Context(), provider.CallTimeout)
	defer cancel()
	return m(ctx, machine)
}

func requireState(t *testing.T, m method, machine provider.Machine, oneOf ...provider.State) {
	t.Helper()
	state, err := call(t, m, machine)
	require.NoError(t, err)
	require.Contains(t, oneOf, state)
}

func (s Subject) requireTerminations(t *testing.T, want int) {
	t.Helper()
	if s.Terminations != nil {
		require.Equal(t, want, s.Terminations(), "terminations")
	}
}

func (s Subject) awaitGone(t *testing.T) {
	t.Helper()
	if s.Terminations == nil {
		return
	}
	if s.Finish != nil {
		s.Finish()
	}
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		state, err := call(t, s.Provider.Status, s.Machine)
		assert.NoError(c, err)
		assert.Equal(c, provider.Gone, state)
	}, time.Minute, 20*time.Millisecond)
}
