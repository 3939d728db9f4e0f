package e2e

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/await"
)

// Event is one state of an object, as a watch delivered it. The object is shared: do not change it.
type Event[T client.Object] struct {
	Object T
	// Gone says that the object was deleted; Object is then its last state.
	Gone bool
	// At is when the harness saw it.
	At time.Time
}

// key identifies an object across kinds.
type key struct {
	kind reflect.Type
	client.ObjectKey
}

func keyOf(obj client.Object) key {
	return key{reflect.TypeOf(obj), client.ObjectKeyFromObject(obj)}
}

// journal records every watch event of the run, by object.
type journal struct {
	client client.WithWatch
	// ctx ends the recorders, which outlive the test that first asked about their kind.
	ctx       context.Context
	cancel    context.CancelFunc
	recorders sync.WaitGroup

	starting sync.Mutex
	watched  map[reflect.Type]bool

	mu       sync.Mutex
	events   map[key][]Event[client.Object]
	changed  chan struct{} // closed and replaced on each event
	failures []error
}

// startJournal watches nodes, pods and workloads at once, so that their histories are whole. Other kinds are
// watched from the first time that a test asks about one.
func startJournal(ctx context.Context, config *rest.Config, scheme *runtime.Scheme) (*journal, error) {
	c, err := client.NewWithWatch(config, client.Options{Scheme: scheme})
	if err != nil {
		return nil, fmt.Errorf("create the journal's client: %w", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	j := &journal{
		client:  c,
		ctx:     ctx,
		cancel:  cancel,
		watched: map[reflect.Type]bool{},
		events:  map[key][]Event[client.Object]{},
		changed: make(chan struct{}),
	}
	for _, kind := range []client.Object{
		&corev1.Node{}, &corev1.Pod{}, &appsv1.Deployment{}, &appsv1.ReplicaSet{}, &appsv1.StatefulSet{}, &batchv1.Job{},
	} {
		if err := j.watch(kind); err != nil {
			return nil, errors.Join(err, j.stop())
		}
	}
	return j, nil
}

func (j *journal) stop() error {
	j.cancel()
	j.recorders.Wait()
	return errors.Join(j.failures...)
}

// watch starts to record objects of this kind, unless that is already so.
func (j *journal) watch(kind client.Object) error {
	j.starting.Lock()
	defer j.starting.Unlock()
	if j.watched[reflect.TypeOf(kind)] {
		return nil
	}
	list, err := j.listOf(kind)
	if err != nil {
		return fmt.Errorf("watch %T: %w", kind, err)
	}
	w, err := await.Start(j.ctx, await.Objects[client.Object](j.client, list), j.record)
	if err != nil {
		return fmt.Errorf("watch %T: %w", kind, err)
	}
	j.watched[reflect.TypeOf(kind)] = true
	j.recorders.Go(func() {
		defer w.Stop()
		never := func(await.State[client.Object]) (bool, error) { return false, nil }
		if _, err := w.Until(j.ctx, never); j.ctx.Err() == nil {
			j.mu.Lock()
			defer j.mu.Unlock()
			j.failures = append(j.failures, fmt.Errorf("watch %T: %w", kind, err))
		}
	})
	return nil
}

func (j *journal) listOf(kind client.Object) (client.ObjectList, error) {
	gvk, err := j.client.GroupVersionKindFor(kind)
	if err != nil {
		return nil, err
	}
	blank, err := j.client.Scheme().New(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
	if list, ok := blank.(client.ObjectList); ok {
		return list, nil
	}
	return nil, errors.Join(errors.New("the kind has no list"), err)
}

func (j *journal) record(e await.Event[client.Object]) {
	if e.Type == await.Synced {
		return
	}
	obj, _ := e.Object.DeepCopyObject().(client.Object)
	obj.SetManagedFields(nil)
	j.mu.Lock()
	defer j.mu.Unlock()
	k := keyOf(obj)
	j.events[k] = append(j.events[k], Event[client.Object]{Object: obj, Gone: e.Type == await.Gone, At: time.Now()})
	close(j.changed)
	j.changed = make(chan struct{})
}

// replay is a source of an object's events from that index on, past and future. It is synced before the first,
// so that a condition sees each of them.
func (j *journal) replay(k key, from int) await.Source[client.Object] {
	return func(ctx context.Context, emit func(await.Event[client.Object])) error {
		emit(await.Event[client.Object]{Type: await.Synced})
		for next := from; ; {
			events, changed := j.read(k)
			for ; next < len(events); next++ {
				event := await.Event[client.Object]{Type: await.Changed, Object: events[next].Object}
				if events[next].Gone {
					event.Type = await.Gone
				}
				emit(event)
			}
			select {
			case <-changed:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
}

// read returns an object's events so far, and a channel that closes when there may be more.
func (j *journal) read(k key) ([]Event[client.Object], <-chan struct{}) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.events[k], j.changed
}

// latest returns the last event of every object of type T.
func latest[T client.Object](j *journal) []Event[T] {
	j.mu.Lock()
	defer j.mu.Unlock()
	var last []Event[T]
	for k, events := range j.events {
		if k.kind == reflect.TypeFor[T]() {
			last = append(last, typed[T](events[len(events)-1]))
		}
	}
	return last
}

// typed cannot fail for an event that was looked up by the type of T.
func typed[T client.Object](e Event[client.Object]) Event[T] {
	obj, _ := e.Object.(T)
	return Event[T]{Object: obj, Gone: e.Gone, At: e.At}
}
