package termination

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
)

// This file serves the reconciler's live reads and its writes.

var nodeResource = corev1.Resource("nodes")

func conflict(name string) error {
	return apierrors.NewConflict(nodeResource, name, errors.New("the object has been modified"))
}

// liveReader reads what is stored.
type liveReader struct{ *world }

func (r liveReader) Get(_ context.Context, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	into, ok := object.(*corev1.Node)
	if !ok {
		return fmt.Errorf("unexpected live read of %T", object)
	}
	node := r.worker(key.Name).node
	if node == nil {
		return apierrors.NewNotFound(nodeResource, key.Name)
	}
	node.DeepCopyInto(into)
	return nil
}

func (r liveReader) List(_ context.Context, list client.ObjectList, options ...client.ListOption) error {
	r.countList()
	selected := (&client.ListOptions{}).ApplyOptions(options)
	switch list := list.(type) {
	case *corev1.PodList:
		name, _ := selected.FieldSelector.RequiresExactMatch(drain.NodeNameField)
		for _, pod := range r.worker(name).pods {
			list.Items = append(list.Items, *pod)
		}
	case *metav1.PartialObjectMetadataList:
		for _, n := range r.remaining() {
			if selected.LabelSelector.Matches(labels.Set(n.node.Labels)) {
				list.Items = append(list.Items, metav1.PartialObjectMetadata{ObjectMeta: n.node.ObjectMeta})
			}
		}
	default:
		return fmt.Errorf("unexpected live read of %T", list)
	}
	return nil
}

// cachedClient reads from the cache, and writes what is stored. It panics on a verb that the reconciler has no need of.
type cachedClient struct {
	client.Client
	*world
}

// Patch applies the patch as it was sent, so only a resourceVersion in it keeps a stale write out.
func (c cachedClient) Patch(_ context.Context, object client.Object, patch client.Patch, _ ...client.PatchOption) error {
	n := c.worker(object.GetName())
	if n.node == nil {
		return apierrors.NewNotFound(nodeResource, n.name)
	}
	data, err := patch.Data(object)
	require.NoError(c.t, err)
	stored, err := json.Marshal(n.node)
	require.NoError(c.t, err)
	merged, err := jsonpatch.MergePatch(stored, data)
	require.NoError(c.t, err)
	patched := &corev1.Node{}
	require.NoError(c.t, json.Unmarshal(merged, patched))
	if patched.ResourceVersion != n.node.ResourceVersion {
		return conflict(n.name)
	}

	n.checkWrite(patched)
	n.store(patched)
	into, ok := object.(*corev1.Node)
	require.True(c.t, ok, "unexpected patch of %T", object)
	patched.DeepCopyInto(into)
	if c.leader.crashesAfterWrite {
		c.leader.stop()
	}
	return nil
}

func (c cachedClient) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	n, asked := c.worker(object.GetName()), (&client.DeleteOptions{}).ApplyOptions(options)
	_, err := send(ctx, c.world, deleteRequest, n.name, func() (deleted bool, _ error) {
		switch expected := asked.Preconditions; {
		case n.node == nil:
			return false, apierrors.NewNotFound(nodeResource, n.name)
		case expected != nil && expected.ResourceVersion != nil && *expected.ResourceVersion != n.node.ResourceVersion:
			return false, conflict(n.name)
		case n.deleteRefused:
			return false, apierrors.NewForbidden(nodeResource, n.name, errors.New("a webhook denied the request"))
		case len(asked.DryRun) > 0:
			return false, nil
		}
		require.False(c.t, v1alpha1.Held(n.node), "the Node was deleted with our finalizer still on it")
		n.removeNode()
		return true, nil
	})
	return err
}
