package evictor

import (
	"context"
	"sync"
	"time"
)

const (
	// slotTimeout is how long one request may keep others waiting.
	slotTimeout = time.Second
	// retryTimeout is the same for a retry that its budget has just allowed. The API server sleeps half a
	// second for each conflict on the budget, and a retry that overlapped it would be sent for the same disruption.
	retryTimeout = 5 * time.Second
)

// gate bounds how many requests are out at once. One that hangs, in somebody's webhook say, loses
// its place after a while, so that it cannot stall the rest.
type gate chan struct{}

func newGate(width int) gate { return make(gate, width) }

// enter waits for a place, which the request may keep for so long, or for ctx to end.
func (g gate) enter(ctx context.Context, limit time.Duration) (leave func()) {
	select {
	case g <- struct{}{}:
	case <-ctx.Done():
		return func() {}
	}
	release := sync.OnceFunc(func() { <-g })
	timer := time.AfterFunc(limit, release)
	return func() {
		timer.Stop()
		release()
	}
}
