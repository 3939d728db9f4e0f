package aws

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// turns is a lock for each instance, which a context can stop waiting for.
type turns struct {
	mu    sync.Mutex
	taken map[string]*turn
}

type turn struct {
	ended chan struct{}
	rest  time.Duration
}

func (t *turns) take(ctx context.Context, id string) (release func(), err error) {
	for {
		current, mine := t.try(id)
		if mine {
			return func() { t.release(id, current) }, nil
		}
		select {
		case <-current.ended:
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for an earlier call about instance %s: %w", id, ctx.Err())
		}
	}
}

// release ends the turn, after its rest if it has one. It sets no timer that is already due: a synctest bubble runs
// such a timer in its caller's goroutine, and several at once crash the race detector.
func (t *turns) release(id string, current *turn) {
	if current.rest <= 0 {
		t.end(id)
		return
	}
	time.AfterFunc(current.rest, func() { t.end(id) })
}

// rest makes the caller's turn last for a while after it is released.
func (t *turns) rest(id string, d time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.taken[id].rest = d
}

func (t *turns) try(id string) (current *turn, mine bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if current := t.taken[id]; current != nil {
		return current, false
	}
	if t.taken == nil {
		t.taken = map[string]*turn{}
	}
	t.taken[id] = &turn{ended: make(chan struct{})}
	return t.taken[id], true
}

func (t *turns) end(id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	close(t.taken[id].ended)
	delete(t.taken, id)
}
