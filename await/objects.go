package await

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const firstBackoff, maxBackoff = 50 * time.Millisecond, 2 * time.Second

// Objects is a Source of the objects that a list of that kind, with those options, would hold.
//
// Its watch starts at the very version of its list, so nothing falls between the two. It resumes a
// watch that drops, and lists again when one has expired.
//
// Before the first sync, any other error ends it. Afterwards it retries through outages, but a 401 or a 403
// still ends it at once, with the API server's error. There are two exceptions:
//
//   - An API server that is starting denies requests until it has loaded its RBAC rules. So after an outage,
//     denials are retried until a request succeeds, for at most 30 seconds.
//   - A 401 is retried once, because it makes the client renew expired credentials.
func Objects[T client.Object](c client.WithWatch, kind client.ObjectList, options ...client.ListOption) Source[T] {
	return func(ctx context.Context, emit func(Event[T])) error {
		f := &listWatcher[T]{client: c, kind: kind, options: options, emit: emit, known: map[types.UID]T{}}
		for backoff := firstBackoff; ; backoff = min(2*backoff, maxBackoff) {
			before := f.version
			err := f.follow(ctx)
			switch {
			case expired(err):
				f.version = ""
			case err != nil && !f.synced && ctx.Err() == nil:
				return err
			case denied(err) && !f.guard.worthRetrying(err):
				return err
			case f.version != before || f.lasted:
				// Reconnecting at once also shows whether the watch ended because the server went down.
				backoff = firstBackoff
			}
			select {
			case <-time.After(backoff):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
}

// expired reports whether the API server cannot resume from the version that was asked for.
func expired(err error) bool {
	return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) || apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge)
}

type listWatcher[T client.Object] struct {
	client  client.WithWatch
	kind    client.ObjectList
	options []client.ListOption
	emit    func(Event[T])

	known map[types.UID]T
	// version is where to resume; empty if it takes a list to find out.
	version string
	synced  bool
	// lasted is set if the last watch stayed open for a while, which shows that the server was up.
	lasted bool
	guard  restartGuard
}

// follow runs one watch to its end.
func (f *listWatcher[T]) follow(ctx context.Context) error {
	f.lasted = false
	if f.version == "" {
		if err := f.list(ctx); err != nil {
			return err
		}
	}
	from := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: f.version, AllowWatchBookmarks: true}}
	sent := time.Now()
	w, err := f.client.Watch(ctx, f.newList(), append(slices.Clone(f.options), from)...)
	f.guard.record(sent, err)
	if err != nil {
		return err
	}
	defer w.Stop()
	defer func(opened time.Time) {
		if f.lasted = time.Since(opened) >= maxBackoff; f.lasted {
			f.guard = restartGuard{}
		}
	}(time.Now())
	if !f.synced {
		f.synced = true
		f.emit(Event[T]{Type: Synced})
	}
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case event, open := <-w.ResultChan():
			if !open {
				return nil
			}
			if err := f.handle(event); err != nil {
				return err
			}
		}
	}
}

func (f *listWatcher[T]) handle(event watch.Event) error {
	object, ok := event.Object.(T)
	if event.Type == watch.Error || !ok {
		return apierrors.FromObject(event.Object)
	}
	f.version = object.GetResourceVersion()
	switch event.Type {
	case watch.Added, watch.Modified:
		f.changed(object)
	case watch.Deleted:
		f.gone(object)
	default:
	}
	return nil
}

// list emits how the objects differ from those known, deletions first: a name may have been reused.
func (f *listWatcher[T]) list(ctx context.Context) error {
	list := f.newList()
	if list == nil {
		return errors.New("the kind to watch is not a list")
	}
	sent := time.Now()
	err := f.client.List(ctx, list, f.options...)
	f.guard.record(sent, err)
	if err != nil {
		return err
	}
	var objects []T
	present := map[types.UID]bool{}
	if err := meta.EachListItemWithAlloc(list, func(item runtime.Object) error {
		object, ok := item.(T)
		if !ok {
			return fmt.Errorf("%T does not hold objects of type %T", list, object)
		}
		objects, present[object.GetUID()] = append(objects, object), true
		return nil
	}); err != nil {
		return err
	}
	for uid, object := range f.known {
		if !present[uid] {
			f.gone(object)
		}
	}
	for _, object := range objects {
		if old, known := f.known[object.GetUID()]; !known || old.GetResourceVersion() != object.GetResourceVersion() {
			f.changed(object)
		}
	}
	f.version = list.GetResourceVersion()
	return nil
}

func (f *listWatcher[T]) newList() client.ObjectList {
	list, _ := f.kind.DeepCopyObject().(client.ObjectList)
	return list
}

func (f *listWatcher[T]) changed(object T) {
	f.known[object.GetUID()] = object
	f.emit(Event[T]{Type: Changed, Object: object})
}

func (f *listWatcher[T]) gone(object T) {
	delete(f.known, object.GetUID())
	f.emit(Event[T]{Type: Gone, Object: object})
}
