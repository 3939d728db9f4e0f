package termination

import (
	"context"
	"fmt"
	"slices"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/caches"
	"github.com/sundown-dev/sundown/drain"
)

// This file is the cache, which lags until the test lets it catch up. It then calls the reconciler's own watch handlers.

type informers struct {
	nodes    []*corev1.Node
	pods     []*corev1.Pod
	policies []*v1alpha1.TerminationPolicy
	budgets  []*policyv1.PodDisruptionBudget
	volumes  []*corev1.PersistentVolume
	// spare is a node that no policy manages. It has room for every pod, so that all workers can leave.
	spare *corev1.Node
}

func (w *world) catchUp() {
	w.catchUpNodes()
	var pods []*corev1.Pod
	for _, n := range w.remaining() {
		pods = append(pods, n.pods...)
	}
	inform(w, &w.cache.pods, pods, w.leader.podChanged)
	w.catchUpOthers()
}

func (w *world) catchUpNodes() {
	if w.cache.spare == nil {
		w.cache.spare = readyNode("spare", "1000")
		w.cache.spare.Annotations[v1alpha1.AnnotationUnmanaged] = "true"
	}
	nodes := []*corev1.Node{w.cache.spare}
	for _, n := range w.remaining() {
		nodes = append(nodes, n.node)
	}
	inform(w, &w.cache.nodes, nodes, w.leader.nodeChanged)
}

// catchUpOthers comes before every reconcile. The promises are checked against the stored policy, so it must not lag.
func (w *world) catchUpOthers() {
	var policies []*v1alpha1.TerminationPolicy
	if w.policy != nil {
		policies = append(policies, w.policy)
	}
	var volumes []*corev1.PersistentVolume
	for _, n := range w.workers {
		if n.volume != nil {
			volumes = append(volumes, n.volume)
		}
	}
	inform(w, &w.cache.policies, policies, w.leader.policyChanged)
	inform(w, &w.cache.budgets, []*policyv1.PodDisruptionBudget{w.budget}, w.leader.budgetChanged)
	inform(w, &w.cache.volumes, volumes, w.leader.volumeChanged)
}

// inform brings one kind up to date, and hands each difference to the handler.
func inform[T client.Object](w *world, cached *[]T, stored []T, handle onChange[T]) {
	var changes []change[T]
	for _, object := range stored {
		if previous, found := named(*cached, object.GetName()); !found {
			changes = append(changes, change[T]{kind: created, object: object})
		} else if previous.GetResourceVersion() != object.GetResourceVersion() {
			changes = append(changes, change[T]{kind: updated, object: object, previous: previous})
		}
	}
	for _, object := range *cached {
		if _, found := named(stored, object.GetName()); !found {
			changes = append(changes, change[T]{kind: deleted, object: object})
		}
	}
	w.mu.Lock()
	*cached = stored
	w.mu.Unlock()
	for _, c := range changes {
		require.NoError(w.t, handle(w.leader.ctx, c, w.leader.queue))
	}
}

func named[T client.Object](objects []T, name string) (object T, found bool) {
	if i := slices.IndexFunc(objects, func(o T) bool { return o.GetName() == name }); i >= 0 {
		return objects[i], true
	}
	return object, false
}

func (c cachedClient) Get(_ context.Context, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch into := object.(type) {
	case *corev1.Node:
		if node, found := named(c.cache.nodes, key.Name); found {
			*into = *node
			return nil
		}
	case *v1alpha1.TerminationPolicy:
		if policy, found := named(c.cache.policies, key.Name); found {
			*into = *policy
			return nil
		}
	case *corev1.PersistentVolume:
		if volume, found := named(c.cache.volumes, key.Name); found {
			*into = *volume
			return nil
		}
	case *corev1.PersistentVolumeClaim, *appsv1.ReplicaSet, *storagev1.CSINode:
	default:
		return fmt.Errorf("unexpected read of %T", object)
	}
	return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
}

// List ignores namespaces, since the world has only one.
func (c cachedClient) List(_ context.Context, list client.ObjectList, options ...client.ListOption) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.countList()
	selected := (&client.ListOptions{}).ApplyOptions(options)
	matches := func(indexed fields.Set) bool {
		return selected.FieldSelector == nil || selected.FieldSelector.Matches(indexed)
	}
	switch list := list.(type) {
	case *corev1.NodeList:
		for _, node := range c.cache.nodes {
			if matches(fields.Set{
				caches.PhaseField: string(v1alpha1.PhaseOf(node)), caches.CauseField: string(v1alpha1.BlockedBy(node)), caches.PolicyField: node.Labels[v1alpha1.LabelPolicy],
			}) {
				list.Items = append(list.Items, *node)
			}
		}
	case *corev1.PodList:
		for _, pod := range c.cache.pods {
			if matches(fields.Set{drain.NodeNameField: pod.Spec.NodeName}) {
				list.Items = append(list.Items, *pod)
			}
		}
	case *v1alpha1.TerminationPolicyList:
		for _, policy := range c.cache.policies {
			list.Items = append(list.Items, *policy)
		}
	case *policyv1.PodDisruptionBudgetList:
		list.Items = append(list.Items, *c.cache.budgets[0])
	case *corev1.PersistentVolumeList:
		for _, volume := range c.cache.volumes {
			list.Items = append(list.Items, *volume)
		}
	case *storagev1.VolumeAttachmentList, *corev1.PersistentVolumeClaimList, *appsv1.ReplicaSetList:
	default:
		return fmt.Errorf("unexpected read of %T", list)
	}
	return nil
}
