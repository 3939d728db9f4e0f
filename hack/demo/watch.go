package main

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// watchOne watches one object, starting with its present state.
func watchOne(ctx context.Context, c client.WithWatch, kind client.ObjectList, key client.ObjectKey) (watch.Interface, error) {
	w, err := c.Watch(ctx, kind, client.InNamespace(key.Namespace), client.MatchingFields{"metadata.name": key.Name}, fromCache())
	if err != nil {
		return nil, fmt.Errorf("watch %s: %w", key.Name, err)
	}
	return w, nil
}

// watchChanges watches for what changes from now on.
func watchChanges(ctx context.Context, c client.WithWatch, kind client.ObjectList, opts ...client.ListOption) (watch.Interface, error) {
	if err := c.List(ctx, kind, opts...); err != nil {
		return nil, fmt.Errorf("list %T: %w", kind, err)
	}
	return c.Watch(ctx, kind, append(opts, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: kind.GetResourceVersion()}})...)
}

// fromCache starts a watch from what the API server has cached. Asked for the very latest, it would wait for a
// progress report that older releases of etcd do not send.
func fromCache() client.ListOption {
	return &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}
}

// await waits until the object satisfies done.
func await[T client.Object](ctx context.Context, c client.WithWatch, kind client.ObjectList, key client.ObjectKey, done func(T) bool) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	w, err := watchOne(ctx, c, kind, key)
	if err != nil {
		return err
	}
	_, err = watchtools.UntilWithoutRetry(ctx, w, func(e watch.Event) (bool, error) {
		obj, ok := e.Object.(T)
		return ok && done(obj), nil
	})
	return err
}
