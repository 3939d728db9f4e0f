package e2e

import (
	"context"
	"fmt"
	"reflect"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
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
	informers cache.Cache
	cancel    context.CancelFunc
	stopped   chan error

	mu      sync.Mutex
	watched map[reflect.Type]bool
	events  map[key][]Event[client.Object]
	changed chan struct{} // closed and replaced on each event
}

// startJournal watches nodes and pods at once, so that their histories are whole. Other kinds are watched from
// the first time that a test asks about one.
func startJournal(ctx context.Context, config *rest.Config, scheme *runtime.Scheme) (*journal, error) {
	informers, err := cache.New(config, cache.Options{Scheme: scheme, DefaultTransform: cache.TransformStripManagedFields()})
	if err != nil {
		return nil, fmt.Errorf("create informers: %w", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	j := &journal{
		informers: informers,
		cancel:    cancel,
		stopped:   make(chan error, 1),
		watched:   map[reflect.Type]bool{},
		events:    map[key][]Event[client.Object]{},
		changed:   make(chan struct{}),
	}
	go func() { j.stopped <- informers.Start(ctx) }()
	informers.WaitForCacheSync(ctx) // Once the cache has started, asking it for an informer waits for that one's list.
	for _, kind := range []client.Object{&corev1.Node{}, &corev1.Pod{}} {
		if err := j.watch(ctx, kind); err != nil {
			cancel()
			return nil, err
		}
	}
	return j, nil
}

func (j *journal) stop() error {
	j.cancel()
	return <-j.stopped
}

// watch starts to record objects of this kind, unless that is already so.
func (j *journal) watch(ctx context.Context, kind client.Object) error {
	informer, err := j.informers.GetInformer(ctx, kind)
	if err != nil {
		return fmt.Errorf("watch %T: %w", kind, err)
	}
	j.mu.Lock()
	already := j.watched[reflect.TypeOf(kind)]
	j.watched[reflect.TypeOf(kind)] = true
	j.mu.Unlock()
	if already {
		return nil
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(obj any) { j.record(obj, false) },
		UpdateFunc: func(_, obj any) { j.record(obj, false) },
		DeleteFunc: func(obj any) { j.record(obj, true) },
	})
	return err
}

func (j *journal) record(delivered any, gone bool) {
	if tombstone, ok := delivered.(toolscache.DeletedFinalStateUnknown); ok {
		delivered = tombstone.Obj
	}
	obj, ok := delivered.(client.Object)
	if !ok {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	k := keyOf(obj)
	j.events[k] = append(j.events[k], Event[client.Object]{Object: obj, Gone: gone, At: time.Now()})
	close(j.changed)
	j.changed = make(chan struct{})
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
