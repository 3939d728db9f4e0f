package aws

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"golang.org/x/time/rate"
)

const firstBackoff, maxBackoff = 500 * time.Millisecond, 8 * time.Second

// within paces calls to stay inside one of AWS's token buckets. The margin is for calls that bunch up on their way.
func within(size int, refillPerSecond float64) *rate.Limiter {
	return rate.NewLimiter(rate.Limit(refillPerSecond*0.9), size*9/10)
}

func wait(ctx context.Context, pace *rate.Limiter, tokens int) error {
	if err := pace.WaitN(ctx, tokens); err != nil {
		return fmt.Errorf("queued behind other calls, to stay within AWS's rate limits: %w", err)
	}
	return nil
}

// backOff waits after a throttled attempt. It declines if that would use up the caller's time, so that the caller
// learns of the throttling rather than of a timeout.
func backOff(ctx context.Context, attempt int) bool {
	delay := min(firstBackoff<<min(attempt, 8), maxBackoff)
	delay += rand.N(delay / 2)
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < delay+firstBackoff {
		return false
	}
	select {
	case <-time.After(delay):
		return true
	case <-ctx.Done():
		return false
	}
}
