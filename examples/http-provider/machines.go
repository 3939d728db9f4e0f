package main

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/sundown-dev/sundown/provider"
	"github.com/sundown-dev/sundown/provider/httpapi"
)

const rememberFor = 7 * 24 * time.Hour

// machines runs the command until it has succeeded once for a machine, and never twice at a time.
type machines struct {
	options
	running sync.WaitGroup

	mu   sync.Mutex
	jobs map[string]job
}

type job struct {
	ended time.Time
	err   error
}

// keyOf tells a machine from a later one that takes the same name, or even the same Node.
func keyOf(request httpapi.Request) string {
	return fmt.Sprintf("%s/%s/%q/%q", request.Node, request.UID, request.SystemUUID, request.MachineID)
}

func (m *machines) status(ctx context.Context, request httpapi.Request) (provider.State, error) {
	state, err := m.observe(ctx, request)
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.combine(request, state, err)
}

func (m *machines) terminate(ctx context.Context, request httpapi.Request) (provider.State, error) {
	state, err := m.observe(ctx, request)
	m.mu.Lock()
	defer m.mu.Unlock()
	if state, err = m.combine(request, state, err); state != provider.Running {
		return state, err
	}
	if ctx.Err() != nil {
		return "", ctx.Err() // The caller has given up, and may let the removal be cancelled.
	}
	maps.DeleteFunc(m.jobs, func(_ string, j job) bool { return !j.ended.IsZero() && time.Since(j.ended) > rememberFor })
	previous := m.jobs[keyOf(request)]
	m.jobs[keyOf(request)] = job{}
	m.running.Go(func() { m.work(context.WithoutCancel(ctx), request) })
	if previous.err != nil {
		// An error puts the cause on the Node, and makes Sundown back off.
		return "", fmt.Errorf("the command failed, and is run again: %w", previous.err)
	}
	return provider.Terminating, nil
}

// combine merges the observed state with that of the machine's job. A machine that is terminating is never refused.
func (m *machines) combine(request httpapi.Request, observed provider.State, err error) (provider.State, error) {
	j, found := m.jobs[keyOf(request)]
	switch {
	case !found || j.err != nil:
		return observed, err
	case j.ended.IsZero():
		return provider.Terminating, nil
	case m.statusCommand == "" || observed == provider.Gone:
		return provider.Gone, nil
	case err != nil && !provider.IsRefusal(err):
		return "", err
	}
	return provider.Terminating, nil
}

func (m *machines) work(ctx context.Context, request httpapi.Request) {
	_, err := execute(ctx, m.timeout, m.command, request)
	slog.Info("the command has ended", "node", request.Node, "problem", err)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.jobs[keyOf(request)] = job{ended: time.Now(), err: err}
}

func (m *machines) observe(ctx context.Context, request httpapi.Request) (provider.State, error) {
	if m.statusCommand == "" {
		return provider.Running, nil
	}
	output, err := execute(ctx, provider.CallTimeout, []string{m.statusCommand}, request)
	if err != nil {
		return "", fmt.Errorf("the status command failed: %w", err)
	}
	if reason, refused := strings.CutPrefix(output, "refuse "); refused {
		return "", &provider.Refusal{Message: reason}
	}
	if state := provider.State(output); state == provider.Running || state == provider.Terminating || state == provider.Gone {
		return state, nil
	}
	return "", fmt.Errorf(`the status command printed %q; want running, terminating, gone or "refuse REASON"`, output)
}
