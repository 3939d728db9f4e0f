package clusterapi

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

const byNode = "node"

// machines follows the Cluster's Machines.
type machines struct {
	informer cache.SharedIndexInformer
	// failure is why the last list or watch could not be opened; nil if it could.
	failure atomic.Pointer[error]
}

func watchMachines(ctx context.Context, c *client) (*machines, error) {
	m := &machines{}
	note := func(err error) error {
		m.failure.Store(&err)
		return err
	}
	m.informer = cache.NewSharedIndexInformer(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (list runtime.Object, err error) {
			resource, err := c.resource(ctx, machineKind)
			if options.LabelSelector = c.ofCluster().LabelSelector; err == nil {
				list, err = resource.List(ctx, options)
			}
			return list, note(err)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (w watch.Interface, err error) {
			resource, err := c.resource(ctx, machineKind)
			if options.LabelSelector = c.ofCluster().LabelSelector; err == nil {
				w, err = resource.Watch(ctx, options)
			}
			if options.SendInitialEvents != nil && apierrors.IsInvalid(err) {
				return nil, err // the API server has no streaming lists, and the informer goes on with a plain one
			}
			return w, note(err)
		},
	}, &unstructured.Unstructured{}, 0, cache.Indexers{byNode: func(stored any) ([]string, error) {
		if machine, ok := stored.(*object); ok {
			return []string{machine.Status.NodeRef.Name}, nil
		}
		return nil, nil
	}})
	err := m.informer.SetTransform(func(received any) (any, error) {
		if whole, ok := received.(*unstructured.Unstructured); ok {
			return decode(whole)
		}
		return received, nil
	})
	go m.informer.RunWithContext(ctx)
	return m, err
}

// ofNode returns the Machines that name the node, or why the watch cannot tell. The result is shared.
func (m *machines) ofNode(ctx context.Context, node string) (found []*object, err error) {
	for !m.informer.HasSynced() && m.problem() == nil && ctx.Err() == nil {
		time.Sleep(20 * time.Millisecond)
	}
	if err := errors.Join(m.problem(), ctx.Err()); err != nil {
		return nil, err
	}
	stored, err := m.informer.GetIndexer().ByIndex(byNode, node)
	for _, item := range stored {
		if machine, ok := item.(*object); ok {
			found = append(found, machine)
		}
	}
	return found, err
}

func (m *machines) problem() error {
	if err := m.failure.Load(); err != nil {
		return *err
	}
	return nil
}
