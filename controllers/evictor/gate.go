package evictor

import (
	"context"
	"sync"
	"time"
)

// patience is how long one request may keep others from their turn.
const patience = time.Second

// gate bounds how many requests are out at once. One that hangs, in somebody's webhook say, loses
// its place after a while, so that it cannot stall the rest.
type gate chan struct{}

func newGate(width int) gate { return make(gate, width) }

// enter waits for a turn, or for ctx to end.
func (g gate) enter(ctx context.Context) (leave func()) {
	select {
	case g <- struct{}{}:
	case <-ctx.Done():
		return func() {}
	}
	release := sync.OnceFunc(func() { <-g })
	timer := time.AfterFunc(patience, release)
	return func() {
		timer.Stop()
		release()
	}
}
