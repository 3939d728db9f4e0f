package e2e

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/provider"
	"github.com/sundown-dev/sundown/provider/httpapi"
)

// Terminating gives a policy the fake HTTP provider.
func Terminating(spec *v1alpha1.TerminationPolicySpec) { spec.Provider = v1alpha1.ProviderHTTP }

// Answer is how the fake provider treats a call.
type Answer struct {
	code                             int
	message                          string
	hangs, ignores, slow, losesReply bool
}

// Obeys is the default: a terminated machine is gone at once.
func Obeys() Answer { return Answer{} }

// Lingers leaves a terminated machine terminating, until [Machine.Vanish].
func Lingers() Answer { return Answer{slow: true} }

// LosesReply is [Lingers], with the connection dropped in place of the reply.
func LosesReply() Answer { return Answer{slow: true, losesReply: true} }

// Ignores says that a termination has begun, and does nothing.
func Ignores() Answer { return Answer{ignores: true} }

// Hangs keeps calls waiting for another answer.
func Hangs() Answer { return Answer{hangs: true} }

// Fails answers with that HTTP status.
func Fails(code int, message string) Answer { return Answer{code: code, message: message} }

// Refuses answers with a refusal.
func Refuses(message string) Answer { return Fails(http.StatusConflict, message) }

// Machine controls the fake provider for one node.
type Machine struct {
	mu      sync.Mutex
	answers map[string]Answer
	changed chan struct{}
	log     MachineLog
}

// Machine returns the machine behind a node.
func (c *Cluster) Machine(node string) *Machine { return c.env.provider.machine(node) }

// OnTerminate sets the answer to terminate calls, those that hang included.
func (m *Machine) OnTerminate(answer Answer) { m.set(httpapi.PathTerminate, answer) }

// OnStatus is [Machine.OnTerminate] for status calls, which the preflight makes too.
func (m *Machine) OnStatus(answer Answer) { m.set(httpapi.PathStatus, answer) }

// Vanish ends the machine, with or without a terminate call.
func (m *Machine) Vanish() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.log.Went.IsZero() {
		m.log.Went = time.Now()
	}
}

// Log returns what has happened so far.
func (m *Machine) Log() MachineLog {
	m.mu.Lock()
	defer m.mu.Unlock()
	log := m.log
	log.Calls = slices.Clone(log.Calls)
	return log
}

// AwaitTerminates waits until the node's machine has had at least so many terminate calls, and returns them.
func (c *Cluster) AwaitTerminates(node string, count int) (calls []ProviderCall) {
	c.t.Helper()
	c.Poll(fmt.Sprintf("the machine of %s has had %d terminate calls", node, count), func() error {
		if calls = c.Machine(node).Log().Terminates(); len(calls) < count {
			return fmt.Errorf("it has had %d", len(calls))
		}
		return nil
	})
	return calls
}

func (m *Machine) set(path string, answer Answer) {
	m.mu.Lock()
	defer m.mu.Unlock()
	close(m.changed)
	m.answers[path], m.changed = answer, make(chan struct{})
}

func (m *Machine) receive(ctx context.Context, call ProviderCall) (Answer, provider.State) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.log.Calls = append(m.log.Calls, call)
	if m.answers[call.Path] != Obeys() {
		m.log.Faults++
	}
	for m.answers[call.Path].hangs && ctx.Err() == nil {
		changed := m.changed
		m.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		m.mu.Lock()
	}
	answer := m.answers[call.Path]
	switch {
	case call.Path != httpapi.PathTerminate || answer.hangs || answer.code != 0 || m.log.state() != provider.Running:
	case answer.ignores:
		return answer, provider.Terminating
	default:
		if m.log.Accepted = time.Now(); !answer.slow {
			m.log.Went = m.log.Accepted
		}
	}
	return answer, m.log.state()
}
