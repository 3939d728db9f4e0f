package termination

import (
	"cmp"
	"context"
	"slices"
	"testing/synctest"
	"time"

	"github.com/sundown-dev/sundown/provider"
)

// This file holds the requests of the reconciler's goroutines until the test lets them arrive. So they take effect
// on the test's goroutine, in an order that rapid chooses and can repeat.

type requestKind string

const (
	// evictorRequest is whatever the evictor sends. It arrives at once.
	evictorRequest   requestKind = "evictor"
	deleteRequest    requestKind = "delete"
	checkRequest     requestKind = "check"
	terminateRequest requestKind = "terminate"
	statusRequest    requestKind = "status"
)

// request has been sent. It takes effect when it arrives, even if its sender has crashed.
type request struct {
	kind    requestKind
	subject string
	sent    time.Time
	serve   func()
}

// send waits until the request has arrived, and returns what serve made of it.
func send[T comparable](ctx context.Context, w *world, kind requestKind, subject string, serve func() (T, error)) (none T, _ error) {
	if err := ctx.Err(); err != nil {
		return none, err
	}
	var answer T
	var err error
	answered := make(chan struct{})
	w.mu.Lock()
	w.inFlight = append(w.inFlight, &request{kind: kind, subject: subject, sent: time.Now(), serve: func() {
		answer, err = serve()
		close(answered)
	}})
	w.mu.Unlock()
	select {
	case <-answered:
		return answer, err
	case <-ctx.Done():
		return none, ctx.Err()
	case <-w.ended.Done():
		return none, w.ended.Err()
	}
}

// pending waits until every goroutine is idle, and returns the requests in flight, the oldest first.
func (w *world) pending() []*request {
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	slices.SortStableFunc(w.inFlight, func(a, b *request) int {
		return cmp.Or(a.sent.Compare(b.sent), cmp.Compare(a.kind, b.kind), cmp.Compare(a.subject, b.subject))
	})
	return slices.Clone(w.inFlight)
}

// withhold takes a request out of flight, for the caller to serve.
func (w *world) withhold(r *request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.inFlight = slices.DeleteFunc(w.inFlight, func(other *request) bool { return other == r })
}

// deliver lets the chosen requests arrive, and those that they lead to.
func (w *world) deliver(chosen func(*request) bool) {
	for {
		pending := w.pending()
		i := slices.IndexFunc(pending, chosen)
		if i < 0 {
			return
		}
		w.withhold(pending[i])
		pending[i].serve()
	}
}

// tick is the unit of the clock. With it no timer is ever due in a millisecond, which is what
// Reconcile makes of a wake time in the past.
const tick = 10 * time.Millisecond

// advance moves the fake clock. No call outlasts its timeout.
func (w *world) advance(by time.Duration) {
	until := time.Now().Add(by + tick - 1).Truncate(tick)
	w.deliver(func(r *request) bool { return until.Sub(r.sent) >= provider.CallTimeout })
	time.Sleep(time.Until(until))
	synctest.Wait()
}
