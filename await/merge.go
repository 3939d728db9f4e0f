package await

import (
	"context"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Merge makes one Source of several. It is Synced when all are, and ends when one does. Events keep
// their order within each source, but not across them.
func Merge[T client.Object](sources ...Source[T]) Source[T] {
	return func(ctx context.Context, emit func(Event[T])) error {
		if len(sources) == 0 {
			emit(Event[T]{Type: Synced})
			<-ctx.Done()
			return ctx.Err()
		}
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		var (
			mu       sync.Mutex
			running  sync.WaitGroup
			unsynced = len(sources)
		)
		for _, source := range sources {
			running.Go(func() {
				cancel(source.run(ctx, func(event Event[T]) {
					mu.Lock()
					defer mu.Unlock()
					if event.Type == Synced {
						if unsynced--; unsynced > 0 {
							return
						}
					}
					emit(event)
				}))
			})
		}
		running.Wait()
		return context.Cause(ctx)
	}
}
