package await

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// EventType is the type of an Event.
type EventType string

// The types.
const (
	// Changed carries an object that is new, or has a new state.
	Changed EventType = "Changed"
	// Gone carries the last state known of an object that was deleted, or that a selector no longer matches.
	Gone EventType = "Gone"
	// Synced carries no object. It comes once, after a Changed for each object that existed at the start.
	Synced EventType = "Synced"
)

// Event is one thing that a Source has seen. Its object is shared: do not change it.
type Event[T client.Object] struct {
	Type   EventType
	Object T
}

// Source calls emit for each event, in order and never concurrently, until ctx ends or it cannot go
// on. It returns why, and only when all that it started has ended.
type Source[T client.Object] func(ctx context.Context, emit func(Event[T])) error

// run never returns nil, which would pass for success or for a cancelled context.
func (s Source[T]) run(ctx context.Context, emit func(Event[T])) error {
	if err := s(ctx, emit); err != nil {
		return err
	}
	return cmp.Or(ctx.Err(), errors.New("the source of events has ended"))
}

// Observer sees each event before the condition does, on the goroutine that waits.
type Observer[T client.Object] func(Event[T])

// State is what the events so far add up to.
type State[T client.Object] struct {
	// Objects are those that exist.
	Objects map[types.UID]T
	// Gone holds the last state of those that were deleted during the watch.
	Gone map[types.UID]T
}

// List returns the objects that exist, sorted by namespace and name.
func (s State[T]) List() []T {
	return slices.SortedFunc(maps.Values(s.Objects), func(a, b T) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
}

func (s State[T]) apply(e Event[T]) {
	switch e.Type {
	case Changed:
		s.Objects[e.Object.GetUID()] = e.Object
		delete(s.Gone, e.Object.GetUID()) // it may have left a selector, and come back
	case Gone:
		delete(s.Objects, e.Object.GetUID())
		s.Gone[e.Object.GetUID()] = e.Object
	case Synced:
	}
}
