package evictor

import (
	"context"

	"github.com/sundown-dev/sundown/drain"
)

// Start begins the moves, and leaves those in flight as they are.
//
// Deprecated: use Sync, which also drops the moves that are no longer wanted.
func (e *Evictor) Start(ctx context.Context, node string, moves []drain.Move) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.start(ctx, node, moves)
}
