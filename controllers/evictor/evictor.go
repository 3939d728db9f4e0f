package evictor

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/sundown-dev/sundown/controllers/metrics"
	"github.com/sundown-dev/sundown/drain"
)

const (
	// parallelMoves is enough to keep an API server busy, and few enough not to be throttled by it.
	parallelMoves = 64
	firstBackoff  = time.Second
	maxBackoff    = time.Minute
	// watchTimeout is how long the watch may take to show that an accepted eviction has worked.
	watchTimeout = 30 * time.Second
	noEffect     = "the API server accepts it, but the pod does not terminate"
)

var results = map[drain.Outcome]metrics.Result{
	drain.Accepted: metrics.Accepted, drain.RefusedByBudget: metrics.RefusedByBudget, drain.Refused: metrics.Refused, drain.Unknown: metrics.Transient,
}

// Options configure an Evictor.
type Options struct {
	Client kubernetes.Interface
	// Wake asks for another look at a node.
	Wake func(node string)
	// WakeSoon, if set, is called in its place after a move that was accepted.
	WakeSoon func(node string, after time.Duration)
	// Fallback is how long after a budget's refusal to ask again although the budget has not changed.
	Fallback time.Duration
	// BeforeFreeingRoom, if set, is called just before a move's placeholder is deleted.
	BeforeFreeingRoom func(context.Context, drain.Move) error
}

// Evictor is safe for concurrent use.
type Evictor struct {
	Options
	requests gate

	mu      sync.Mutex
	drains  map[string]*nodeDrain
	budgets map[types.UID]*budgetTracker
}

// nodeDrain is the evictions of one removal of one node.
type nodeDrain struct {
	// drop has, for each move in flight, what keeps it from being sent if it is still queued.
	drop     map[drain.Target]context.CancelFunc
	attempts drain.Attempts
	failures map[drain.Target]int
}

// New returns an Evictor with nothing to do.
func New(options Options) *Evictor {
	return &Evictor{Options: options, requests: newGate(parallelMoves), drains: map[string]*nodeDrain{}, budgets: map[types.UID]*budgetTracker{}}
}

// Attempts returns how the node's moves have gone so far.
func (e *Evictor) Attempts(node string) drain.Attempts {
	e.mu.Lock()
	defer e.mu.Unlock()
	if d := e.drains[node]; d != nil {
		return maps.Clone(d.attempts)
	}
	return nil
}

// GatherFor is how long a look at a draining node may wait for the next of its pods' events. Alone, a node hardly waits.
// Among many, a look for each event would take the CPU time that the evictions need.
func (e *Evictor) GatherFor() time.Duration {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.gatherFor()
}

func (e *Evictor) gatherFor() time.Duration {
	return min(time.Duration(len(e.drains))*5*time.Millisecond, 250*time.Millisecond)
}

// Sync makes the node's moves those that are wanted now, and returns at once. Of the moves in flight it keeps
// only the running ones, and it starts the new ones. They run until ctx ends, or a later Sync or Forget drops them.
func (e *Evictor) Sync(ctx context.Context, node string, running []drain.Target, start []drain.Move) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if d := e.drains[node]; d != nil {
		for target, drop := range d.drop {
			if !slices.Contains(running, target) {
				drop()
			}
		}
	}
	e.start(ctx, node, start)
}

func (e *Evictor) start(ctx context.Context, node string, moves []drain.Move) {
	for _, move := range moves {
		d := e.drainOf(node)
		attempt := d.attempts[move.Target]
		if attempt.InFlight {
			continue
		}
		tracker, granted := e.spend(node, move.Budget)
		if !granted {
			continue
		}
		attempt.InFlight, attempt.Queued, attempt.Sent, attempt.Deadline = true, time.Now(), time.Time{}, move.Deadline
		attempt.Since = cmp.Or(attempt.Since, attempt.Queued)
		d.attempts[move.Target] = attempt
		wanted, drop := context.WithCancel(ctx)
		d.drop[move.Target] = drop
		go func() {
			defer drop()
			e.run(wanted, node, d, move, tracker)
		}()
	}
}

// Forget drops all that is known of the node's drain, and the moves that have not been sent.
func (e *Evictor) Forget(node string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if d := e.drains[node]; d != nil {
		for _, drop := range d.drop {
			drop()
		}
		delete(e.drains, node)
	}
	for uid, l := range e.budgets {
		if l.nodes.Delete(node).Len() == 0 {
			delete(e.budgets, uid)
		}
	}
}

func (e *Evictor) drainOf(node string) *nodeDrain {
	if e.drains[node] == nil {
		e.drains[node] = &nodeDrain{drop: map[drain.Target]context.CancelFunc{}, attempts: drain.Attempts{}, failures: map[drain.Target]int{}}
	}
	return e.drains[node]
}

func (e *Evictor) run(wanted context.Context, node string, d *nodeDrain, move drain.Move, l *budgetTracker) {
	if l != nil && move.Budget.Strict {
		defer l.requests.enter(wanted, retryTimeout)()
	} else if l != nil {
		defer l.requests.enter(wanted, slotTimeout)()
	}
	leave := e.requests.enter(wanted, slotTimeout)
	if wanted.Err() == nil {
		e.noteSent(d, move.Target)
	}
	generation, err := e.send(wanted, move)
	leave()

	e.mu.Lock()
	defer e.mu.Unlock()
	if err == nil && e.WakeSoon != nil {
		defer e.WakeSoon(node, e.gatherFor())
	} else {
		defer e.Wake(node)
	}
	delete(d.drop, move.Target)
	last := d.attempts[move.Target]
	if wanted.Err() != nil && errors.Is(err, context.Canceled) {
		// A move that was dropped has no answer, so the one before it still stands.
		last.InFlight = false
		d.attempts[move.Target] = last
		e.refund(l, move.Budget)
		return
	}
	attempt := readReply(move, err, d.failures[move.Target])
	attempt.Since, attempt.Queued, attempt.Sent, attempt.Deadline = last.Since, last.Queued, last.Sent, last.Deadline
	attempt.Stamp, attempt.Generation, attempt.RetryAt = move.Stamp, generation, time.Now().Add(e.Fallback)
	if attempt.Outcome == drain.Accepted && move.Action == drain.ActionEvict {
		attempt.RetryAt = time.Now().Add(watchTimeout)
		// A mutating webhook can make a dry run of an eviction.
		if last.Outcome == drain.Accepted || last.Message == noEffect {
			attempt.Outcome, attempt.Message = drain.Refused, noEffect
		}
	}
	if attempt.Outcome == drain.Refused || attempt.Outcome == drain.Unknown {
		attempt.RetryAt = time.Now().Add(backoff(err, d.failures[move.Target]))
		d.failures[move.Target]++
		e.refund(l, move.Budget)
	}
	if !errors.Is(err, errBudgetSpent) {
		metrics.CountMove(move.Action, results[attempt.Outcome])
	}
	d.attempts[move.Target] = attempt
}

func (e *Evictor) noteSent(d *nodeDrain, target drain.Target) {
	e.mu.Lock()
	defer e.mu.Unlock()
	attempt := d.attempts[target]
	attempt.Sent = time.Now()
	d.attempts[target] = attempt
}
