package await

import (
	"cmp"
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Watch is a running Source. Use it from one goroutine, and Stop it.
type Watch[T client.Object] struct {
	observers []Observer[T]
	state     State[T]
	synced    bool
	cancel    context.CancelFunc
	// taken have left the backlog, and are not handled yet.
	taken []Event[T]

	// The backlog has no bound, so that a caller who is busy acting never makes the API server drop the watch.
	mu      sync.Mutex
	backlog []Event[T]
	arrived chan struct{}
	// ended is closed once err is set.
	ended chan struct{}
	err   error
}

// For waits until the condition holds. It returns the last state seen, with an error too.
func For[T client.Object](ctx context.Context, source Source[T], condition Condition[T], observers ...Observer[T]) (State[T], error) {
	w, err := Start(ctx, source, observers...)
	if err != nil {
		return State[T]{}, err
	}
	defer w.Stop()
	return w.Until(ctx, condition)
}

// Start runs the source until ctx ends or Stop is called. It returns once the present state is known.
func Start[T client.Object](ctx context.Context, source Source[T], observers ...Observer[T]) (*Watch[T], error) {
	running, cancel := context.WithCancel(ctx)
	w := &Watch[T]{
		observers: observers, cancel: cancel, arrived: make(chan struct{}, 1), ended: make(chan struct{}),
		state: State[T]{Objects: map[types.UID]T{}, Gone: map[types.UID]T{}},
	}
	go func() {
		defer close(w.ended)
		w.err = source.run(running, w.push)
	}()
	if _, err := w.Until(ctx, None[T]()); err != nil {
		w.Stop()
		return nil, err
	}
	return w, nil
}

// State returns what the events that Until has handled add up to. The next Until changes it.
func (w *Watch[T]) State() State[T] { return w.state }

// Until tests the condition on the present state, and again after each event, until it holds. It
// returns the last state seen, with an error too. A later call continues from there.
func (w *Watch[T]) Until(ctx context.Context, condition Condition[T]) (State[T], error) {
	var over error
	for {
		if w.synced {
			if done, err := condition(w.state); done || err != nil {
				return w.state, err
			}
		}
		for len(w.taken) == 0 {
			if over != nil {
				return w.state, over
			}
			over = w.take(ctx)
		}
		event := w.taken[0]
		w.taken = w.taken[1:]
		w.handle(event)
	}
}

func (w *Watch[T]) handle(event Event[T]) {
	w.synced = w.synced || event.Type == Synced
	w.state.apply(event)
	for _, observe := range w.observers {
		observe(event)
	}
}

// Stop ends the source, and returns when it has.
func (w *Watch[T]) Stop() {
	w.cancel()
	<-w.ended
}

func (w *Watch[T]) push(event Event[T]) {
	w.mu.Lock()
	w.backlog = append(w.backlog, event)
	w.mu.Unlock()
	select {
	case w.arrived <- struct{}{}:
	default:
	}
}

// take waits for events, and takes all that have arrived. It does so at the end too, but only once: the last
// state is the latest, and a source that outruns the observers cannot postpone a timeout.
func (w *Watch[T]) take(ctx context.Context) (over error) {
	select {
	case <-w.arrived:
	case <-ctx.Done():
	case <-w.ended:
		over = w.err
	}
	over = cmp.Or(ctx.Err(), over)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.taken, w.backlog = w.backlog, nil
	return over
}
