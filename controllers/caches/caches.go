package caches

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/placeholder"
	"github.com/sundown-dev/sundown/internal/workload"
)

// Fields that select nodes by one of their labels.
const (
	PolicyField = "policy"
	PhaseField  = "phase"
	CauseField  = "cause"
)

// Options returns the cache's configuration.
func Options() cache.Options {
	trimmer := newPodTrimmer()
	return cache.Options{
		// A resync would only hide a missing watch.
		SyncPeriod:                   new(time.Duration),
		ReaderFailOnMissingInformer:  true,
		DefaultUnsafeDisableDeepCopy: new(true),
		DefaultTransform:             trimmer.trimAny,
		NewInformer:                  trimmer.newInformer,
	}
}

// Register adds the informers and their indexes. Call it before the cache starts.
func Register(ctx context.Context, c cache.Cache) error {
	for _, kind := range []client.Object{
		&v1alpha1.TerminationPolicy{}, &policyv1.PodDisruptionBudget{}, &corev1.PersistentVolumeClaim{}, &corev1.PersistentVolume{},
		&appsv1.Deployment{}, &appsv1.ReplicaSet{},
	} {
		if _, err := c.GetInformer(ctx, kind); err != nil {
			return fmt.Errorf("watch %T: %w", kind, err)
		}
	}
	for _, err := range []error{
		index(ctx, c, &corev1.Pod{}, drain.NodeNameField, func(p *corev1.Pod) string { return p.Spec.NodeName }),
		index(ctx, c, &corev1.Pod{}, workload.ControllerField, controllerUID[*corev1.Pod]),
		c.IndexField(ctx, &corev1.Pod{}, placeholder.NodeField, placeholderOf),
		index(ctx, c, &appsv1.ReplicaSet{}, workload.ControllerField, controllerUID[*appsv1.ReplicaSet]),
		index(ctx, c, &corev1.Node{}, PhaseField, func(n *corev1.Node) string { return string(v1alpha1.PhaseOf(n)) }),
		index(ctx, c, &corev1.Node{}, PolicyField, func(n *corev1.Node) string { return n.Labels[v1alpha1.LabelPolicy] }),
		index(ctx, c, &corev1.Node{}, CauseField, func(n *corev1.Node) string { return string(v1alpha1.BlockedBy(n)) }),
		c.IndexField(ctx, &corev1.Node{}, workload.NotBackField, notBackOn),
		index(ctx, c, &storagev1.VolumeAttachment{}, drain.NodeNameField, func(a *storagev1.VolumeAttachment) string { return a.Spec.NodeName }),
	} {
		if err != nil {
			return err
		}
	}
	return nil
}

// placeholderOf leaves every other pod out of the index.
func placeholderOf(object client.Object) []string {
	if pod, ok := object.(*corev1.Pod); ok && placeholder.NodeOf(pod) != "" {
		return []string{placeholder.NodeOf(pod)}
	}
	return nil
}

func notBackOn(object client.Object) []string {
	if node, ok := object.(*corev1.Node); ok {
		return workload.NotBackOn(node)
	}
	return nil
}

func controllerUID[T client.Object](object T) string {
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		return string(owner.UID)
	}
	return ""
}

func index[T client.Object](ctx context.Context, c cache.Cache, kind T, field string, value func(T) string) error {
	err := c.IndexField(ctx, kind, field, func(object client.Object) []string {
		if typed, ok := object.(T); ok {
			return []string{value(typed)}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("index %T by %s: %w", kind, field, err)
	}
	return nil
}
