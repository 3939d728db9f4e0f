package e2e

import (
	"context"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// cleanupContext outlives Ctrl-C.
func (c *Cluster) cleanupContext() context.Context {
	return context.WithoutCancel(c.ctx)
}

// removePool deletes the test's nodes and pods in whatever state they are. It runs before the policy goes, and
// reports a failure first, while the evidence is still there.
func (c *Cluster) removePool() {
	if c.t.Failed() {
		c.report()
	}
	ctx, exempt := c.cleanupContext(), c.ClientAs(NodeController)
	for _, node := range c.nodes {
		assert.NoError(c.t, client.IgnoreNotFound(exempt.Delete(ctx, NodeNamed(node), client.GracePeriodSeconds(0))))
		c.dropFinalizers(NodeNamed(node))
	}
	c.emptyNamespace()
	if c.deletesNamespace {
		assert.NoError(c.t, client.IgnoreNotFound(c.Client.Delete(ctx, c.namespace())))
	}
}

// emptyNamespace deletes what could affect another test. To delete the namespace itself takes Kubernetes hundreds of
// requests, several times as many as most tests make.
func (c *Cluster) emptyNamespace() {
	ctx := c.cleanupContext()
	for _, kind := range []client.Object{
		&appsv1.Deployment{}, &appsv1.ReplicaSet{}, &appsv1.StatefulSet{}, &appsv1.DaemonSet{}, &batchv1.Job{},
		&policyv1.PodDisruptionBudget{}, &corev1.Service{}, &corev1.Pod{}, &corev1.PersistentVolumeClaim{},
	} {
		assert.NoError(c.t, c.Client.DeleteAllOf(ctx, kind, client.InNamespace(c.Name),
			client.GracePeriodSeconds(0), client.PropagationPolicy(metav1.DeletePropagationBackground)))
	}
	var kept corev1.PodList
	assert.NoError(c.t, c.Client.List(ctx, &kept, client.InNamespace(c.Name)))
	for i := range kept.Items {
		c.dropFinalizers(&kept.Items[i])
	}
}

func (c *Cluster) dropFinalizers(obj client.Object) {
	patch := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))
	assert.NoError(c.t, client.IgnoreNotFound(c.Client.Patch(c.cleanupContext(), obj, patch)))
}
