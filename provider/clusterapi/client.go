package clusterapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// client reads and writes the objects of one Cluster, live.
type client struct {
	cluster, namespace string
	dynamic            dynamic.Interface
	discovery          rest.Interface
	// version is found at the first call, since the management cluster may be out of reach at the start.
	version atomic.Pointer[string]
}

func (c *client) resource(ctx context.Context, k kind) (dynamic.ResourceInterface, error) {
	if c.version.Load() == nil {
		var served metav1.APIGroup
		err := c.discovery.Get().AbsPath("/apis", group).Do(ctx).Into(&served)
		if apierrors.IsNotFound(err) {
			// Not wrapped, or it would read as a Machine that was not found.
			return nil, errors.New("the management cluster has no Cluster API; check --cluster-api-kubeconfig")
		} else if err != nil {
			return nil, fmt.Errorf("reach the management cluster: %w", err)
		}
		c.version.Store(&served.PreferredVersion.Version)
	}
	return c.dynamic.Resource(schema.GroupVersionResource{Group: group, Version: *c.version.Load(), Resource: k.resource()}).Namespace(c.namespace), nil
}

// get returns nil for an object that does not exist.
func (c *client) get(ctx context.Context, k kind, name string) (*object, error) {
	resource, err := c.resource(ctx, k)
	if err != nil {
		return nil, err
	}
	found, err := resource.Get(ctx, name, metav1.GetOptions{})
	switch {
	case err == nil:
		return decode(found)
	case !apierrors.IsNotFound(err):
		return nil, fmt.Errorf("read %s %s/%s: %w", k, c.namespace, name, err)
	case k == clusterKind:
		c.version.Store(nil) // an upgrade may have ended that version
	}
	return nil, nil
}

func (c *client) ofCluster() metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: labelClusterName + "=" + c.cluster}
}

// owned lists the objects of that kind that the owner controls.
func (c *client) owned(ctx context.Context, k kind, owner *object) (owned []*object, err error) {
	resource, err := c.resource(ctx, k)
	if err != nil {
		return nil, err
	}
	list, err := resource.List(ctx, c.ofCluster())
	if err != nil {
		return nil, fmt.Errorf("list the %ss of %s: %w", k, owner, err)
	}
	for i := range list.Items {
		if o, err := decode(&list.Items[i]); err != nil {
			return nil, err
		} else if o.controlledBy(owner) {
			owned = append(owned, o)
		}
	}
	return owned, nil
}

// change is a merge patch. A nil annotation is removed.
type change struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion,omitempty"`
		Annotations     map[string]*string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec struct {
		Replicas *int32 `json:"replicas,omitempty"`
	} `json:"spec,omitzero"`
}

// patch changes the object as it was read, and leaves the result in it.
func (c *client) patch(ctx context.Context, o *object, annotations map[string]*string, replicas *int32) error {
	var body change
	body.Metadata.ResourceVersion, body.Metadata.Annotations, body.Spec.Replicas = o.ResourceVersion, annotations, replicas
	patched, err := c.send(ctx, o, body, nil)
	if err == nil {
		*o = *patched
	}
	return err
}

func (c *client) send(ctx context.Context, o *object, body change, dryRun []string) (*object, error) {
	resource, err := c.resource(ctx, o.Kind)
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	patched, err := resource.Patch(ctx, o.Name, types.MergePatchType, encoded, metav1.PatchOptions{FieldManager: "sundown", DryRun: dryRun})
	if err != nil {
		return nil, fmt.Errorf("patch %s: %w", o, err)
	}
	return decode(patched)
}

func (c *client) delete(ctx context.Context, machine *object, dryRun []string) error {
	resource, err := c.resource(ctx, machineKind)
	if err != nil {
		return err
	}
	err = resource.Delete(ctx, machine.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &machine.UID}, DryRun: dryRun})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete %s: %w", machine, err)
	}
	return nil
}
