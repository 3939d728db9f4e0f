package aws

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// instanceLocks holds one lock for each instance. Waiting for a lock ends with the context.
type instanceLocks struct {
	mu   sync.Mutex
	held map[string]*instanceLock
}

type instanceLock struct {
	unlocked chan struct{}
	cooldown time.Duration
}

func (l *instanceLocks) acquire(ctx context.Context, id string) (release func(), err error) {
	for {
		current, acquired := l.try(id)
		if acquired {
			return func() { l.release(id, current) }, nil
		}
		select {
		case <-current.unlocked:
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for an earlier call about instance %s: %w", id, ctx.Err())
		}
	}
}

// release unlocks the instance, after its cooldown if it has one. It sets no timer that is already due: a synctest bubble runs
// such a timer in its caller's goroutine, and several at once crash the race detector.
func (l *instanceLocks) release(id string, current *instanceLock) {
	if current.cooldown <= 0 {
		l.unlock(id)
		return
	}
	time.AfterFunc(current.cooldown, func() { l.unlock(id) })
}

// setCooldown keeps the caller's lock held for that long after it is released.
func (l *instanceLocks) setCooldown(id string, d time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.held[id].cooldown = d
}

func (l *instanceLocks) try(id string) (current *instanceLock, acquired bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if current := l.held[id]; current != nil {
		return current, false
	}
	if l.held == nil {
		l.held = map[string]*instanceLock{}
	}
	l.held[id] = &instanceLock{unlocked: make(chan struct{})}
	return l.held[id], true
}

func (l *instanceLocks) unlock(id string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	close(l.held[id].unlocked)
	delete(l.held, id)
}
