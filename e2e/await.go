package e2e

import (
	"context"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/await"
)

const (
	// waitTimeout is generous because it costs nothing while tests pass, and CI machines are slow.
	waitTimeout = 90 * time.Second
	slowAfter   = 15 * time.Second
	pollEvery   = 100 * time.Millisecond
)

// Await waits for an event on obj that satisfies done, and returns it. Only obj's type, namespace and name matter.
//
// It reads on from the event that ended this test's previous wait on the same object, that one included. So a
// state that lasted a millisecond is not missed, and successive waits also assert their order.
func Await[T client.Object](c *Cluster, obj T, step string, done func(Event[T]) bool) Event[T] {
	c.t.Helper()
	k := keyOf(obj)
	event, index := scan(c, obj, c.cursors[k], step, done)
	c.cursors[k] = index
	return event
}

// AwaitState is [Await] for a state of an object that still exists.
func AwaitState[T client.Object](c *Cluster, obj T, step string, done func(T) bool) T {
	c.t.Helper()
	return Await(c, obj, step, func(e Event[T]) bool { return !e.Gone && done(e.Object) }).Object
}

// AwaitDeleted is [Await] for the end of an object.
func AwaitDeleted[T client.Object](c *Cluster, obj T) Event[T] {
	c.t.Helper()
	return Await(c, obj, "is gone", func(e Event[T]) bool { return e.Gone })
}

// scan is the one loop that waits on objects. It returns the first match at or after from, and its index.
func scan[T client.Object](c *Cluster, obj T, from int, step string, done func(Event[T]) bool) (Event[T], int) {
	c.t.Helper()
	require.NoError(c.t, c.journal.watch(obj))
	k := keyOf(obj)
	w := c.startWait(k.kind.Elem().Name() + " " + k.Name + " " + step)
	var (
		event Event[T]
		found bool
		index = from - 1
	)
	watch, err := await.Start(c.ctx, c.journal.replay(k, from), func(e await.Event[client.Object]) {
		if e.Type != await.Synced {
			index++
			events, _ := c.journal.read(k) // only the journal knows when it came
			event = typed[T](events[index])
			found = done(event)
		}
	})
	if err != nil {
		w.interrupted()
	}
	defer watch.Stop()

	foundWithin := func(limit time.Duration) bool {
		c.t.Helper()
		ctx, cancel := context.WithTimeout(c.ctx, limit)
		defer cancel()
		_, err := watch.Until(ctx, func(await.State[client.Object]) (bool, error) { return found, nil })
		if err != nil && c.ctx.Err() != nil {
			w.interrupted()
		}
		return err == nil
	}
	lastSeen := func() string {
		events, _ := c.journal.read(k)
		return describeLast(events)
	}
	if !foundWithin(slowAfter) {
		w.logIfSlow(lastSeen())
		if !foundWithin(waitTimeout - slowAfter) {
			w.failOnTimeout(lastSeen())
		}
	}
	return event, index
}

// Poll waits until check returns nil. It is only for what cannot be watched, such as a probe or a log.
func (c *Cluster) Poll(step string, check func() error) {
	c.t.Helper()
	w := c.startWait(step)
	for err := check(); err != nil; err = check() {
		pause(w, time.After(pollEvery), err.Error)
	}
}

// wait times one step. It logs when the step is slow, and fails the test on a timeout.
type wait struct {
	c             *Cluster
	step          string
	slow, timeout <-chan time.Time
}

func (c *Cluster) startWait(step string) wait {
	return wait{c: c, step: step, slow: time.After(slowAfter), timeout: time.After(waitTimeout)}
}

// pause returns when it is worth looking again at what cannot be watched.
func pause[T any](w wait, wake <-chan T, lastSeen func() string) {
	w.c.t.Helper()
	select {
	case <-wake:
	case <-w.slow:
		w.logIfSlow(lastSeen())
	case <-w.timeout:
		w.failOnTimeout(lastSeen())
	case <-w.c.ctx.Done():
		w.interrupted()
	}
}

func (w wait) logIfSlow(lastSeen string) {
	w.c.t.Helper()
	w.c.t.Logf("after %s, still waiting until %s\nlast saw: %s\n%s", slowAfter, w.step, lastSeen, w.c.describe())
}

func (w wait) failOnTimeout(lastSeen string) {
	w.c.t.Helper()
	w.c.t.Fatalf("after %s, gave up waiting until %s\nlast saw: %s", waitTimeout, w.step, lastSeen)
}

func (w wait) interrupted() {
	w.c.t.Helper()
	w.c.t.Fatalf("interrupted while waiting until %s", w.step)
}
