package aws

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/sundown-dev/sundown/provider"
)

// firstWindow is how long a request waits for others to join its batch.
const firstWindow = 100 * time.Millisecond

// A batcher gathers requests about single keys into calls about many.
type batcher[V any] struct {
	action string
	// call leaves out the keys that AWS does not know; their callers get the zero V.
	call    func(ctx context.Context, keys []string) (map[string]V, error)
	maxKeys int
	// maxWindow is how far the window may widen during a burst.
	maxWindow time.Duration
	callPace  *rate.Limiter
	// keyLimiter, if set, is charged for each key.
	keyLimiter *rate.Limiter
	// causedByKey, if set, picks out the errors that one key can cause.
	causedByKey func(error) bool

	mu      sync.Mutex
	waiting []request[V]
	sent    []time.Time // one for each recent request
}

type request[V any] struct {
	ctx   context.Context
	key   string
	reply chan reply[V]
}

type reply[V any] struct {
	value V
	err   error
}

func (b *batcher[V]) do(ctx context.Context, key string) (value V, err error) {
	r := request[V]{ctx, key, make(chan reply[V], 1)}
	b.mu.Lock()
	if b.waiting = append(b.waiting, r); len(b.waiting) == 1 {
		go b.gather(time.Now())
	}
	b.mu.Unlock()
	select {
	case got := <-r.reply:
		return got.value, withoutRequestID(b.action, got.err)
	case <-ctx.Done():
		return value, fmt.Errorf("%s: no answer: %w", b.action, ctx.Err())
	}
}

func (b *batcher[V]) gather(opened time.Time) {
	requests, remaining := b.takeIfDue(opened)
	for remaining > 0 {
		time.Sleep(remaining)
		requests, remaining = b.takeIfDue(opened)
	}
	for batch := range slices.Chunk(requests, b.maxKeys) {
		go b.send(batch)
	}
}

// takeIfDue closes the window, or says how much of it remains. The first window of a burst is short. Later ones
// widen with each recent request, so that a few nodes hardly wait and a stream of them shares a few calls.
func (b *batcher[V]) takeIfDue(opened time.Time) ([]request[V], time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sent = slices.DeleteFunc(b.sent, func(at time.Time) bool { return opened.Sub(at) > b.maxWindow })
	window := firstWindow
	if len(b.sent) > 0 {
		window = max(window, min(firstWindow*time.Duration(len(b.sent)+len(b.waiting)), b.maxWindow))
	}
	if remaining := window - time.Since(opened); remaining > 0 {
		return nil, remaining
	}
	requests := b.waiting
	b.waiting, b.sent = nil, append(b.sent, slices.Repeat([]time.Time{time.Now()}, len(requests))...)
	return requests, 0
}

// send answers every request of the batch whose caller is still waiting.
func (b *batcher[V]) send(batch []request[V]) {
	ctx, cancel := context.WithDeadline(context.Background(), earliestDeadline(live(batch)))
	defer cancel()
	values, err := b.attempt(ctx, batch)
	for attempt := 0; throttled(err) && backOff(ctx, attempt); attempt++ {
		values, err = b.attempt(ctx, batch)
	}
	if b.causedByKey != nil && b.causedByKey(err) && len(keysOf(batch)) > 1 {
		for _, part := range split(batch, err) {
			go b.send(part)
		}
		return
	}
	for _, r := range batch {
		r.answer(reply[V]{values[r.key], err})
	}
}

func (b *batcher[V]) attempt(ctx context.Context, batch []request[V]) (map[string]V, error) {
	err := wait(ctx, b.callPace, 1)
	if err == nil && b.keyLimiter != nil {
		err = wait(ctx, b.keyLimiter, len(keysOf(live(batch))))
	}
	if err != nil {
		return nil, err
	}
	// Callers may have left during the wait. With no keys, a describe would return everything.
	keys := keysOf(live(batch))
	if len(keys) == 0 {
		return nil, context.Canceled
	}
	values, err := b.call(ctx, keys)
	for _, r := range batch {
		// A caller that was dropped from the call gets an error, since an empty result would mean "no such key".
		if _, asked := slices.BinarySearch(keys, r.key); !asked {
			r.answer(reply[V]{err: r.ctx.Err()})
		}
	}
	return values, err
}

// answer keeps the first reply.
func (r request[V]) answer(with reply[V]) {
	select {
	case r.reply <- with:
	default:
	}
}

// split divides a batch that failed because of some of its keys. The error's text only guides where to cut:
// no key is blamed until it has failed alone.
func split[V any](batch []request[V], err error) [][]request[V] {
	keys := keysOf(batch)
	suspects := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !strings.Contains(err.Error(), key) })
	if len(suspects) == 0 || len(suspects) == len(keys) {
		suspects = keys[:len(keys)/2]
	}
	var suspected, rest []request[V]
	for _, r := range batch {
		if slices.Contains(suspects, r.key) {
			suspected = append(suspected, r)
		} else {
			rest = append(rest, r)
		}
	}
	return [][]request[V]{suspected, rest}
}

func live[V any](batch []request[V]) []request[V] {
	return slices.DeleteFunc(slices.Clone(batch), func(r request[V]) bool { return r.ctx.Err() != nil })
}

// keysOf returns the distinct keys, sorted.
func keysOf[V any](batch []request[V]) []string {
	keys := make([]string, len(batch))
	for i, r := range batch {
		keys[i] = r.key
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// earliestDeadline keeps a batch from outliving the call of its oldest member.
func earliestDeadline[V any](batch []request[V]) time.Time {
	earliest := time.Now().Add(provider.CallTimeout)
	for _, r := range batch {
		if deadline, ok := r.ctx.Deadline(); ok && deadline.Before(earliest) {
			earliest = deadline
		}
	}
	return earliest
}
