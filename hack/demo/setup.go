package main

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/await"
	"github.com/sundown-dev/sundown/hack/localcluster"
	"github.com/sundown-dev/sundown/hack/localcluster/kubelet"
)

const (
	namespace = "shop"
	app       = "web"
	replicas  = 2
)

var (
	workers      = []string{"worker-1", "worker-2", "worker-3"}
	workerLabels = map[string]string{"pool": "workers"}
)

// setUp installs Sundown on a node of its own, and leaves all of the application's pods on the first worker.
func setUp(ctx context.Context, cluster *localcluster.Cluster) error {
	if err := cluster.AddNode(ctx, localcluster.NewNode("system")); err != nil {
		return err
	}
	if err := cluster.Install(ctx); err != nil {
		return err
	}
	if _, err := cluster.StartController(ctx); err != nil {
		return err
	}
	for _, obj := range manifests() {
		if err := cluster.Client.Create(ctx, obj); err != nil {
			return fmt.Errorf("create %T %s: %w", obj, obj.GetName(), err)
		}
	}
	for _, name := range workers {
		if err := addWorker(ctx, cluster, name); err != nil {
			return err
		}
		// After the first worker, this waits for the pods, while they have nowhere else to go.
		allReady := func(b *policyv1.PodDisruptionBudget) bool { return b.Status.CurrentHealthy == replicas }
		if err := awaitBudget(ctx, cluster, allReady); err != nil {
			return fmt.Errorf("wait for the pods of %s/%s: %w", namespace, app, err)
		}
	}
	return nil
}

func addWorker(ctx context.Context, cluster *localcluster.Cluster, name string) error {
	node := localcluster.NewNode(name)
	for key, value := range workerLabels {
		metav1.SetMetaDataLabel(&node.ObjectMeta, key, value)
	}
	if err := cluster.AddNode(ctx, node); err != nil {
		return err
	}
	managed := func(n *corev1.Node) bool { return metav1.HasLabel(n.ObjectMeta, v1alpha1.LabelPolicy) }
	nodes := await.Objects[*corev1.Node](cluster.Client, &corev1.NodeList{}, client.MatchingFields{"metadata.name": name})
	if err := awaitOne(ctx, nodes, managed); err != nil {
		return fmt.Errorf("wait for Sundown to manage %s: %w", name, err)
	}
	return nil
}

func awaitBudget(ctx context.Context, cluster *localcluster.Cluster, done func(*policyv1.PodDisruptionBudget) bool) error {
	return awaitOne(ctx, await.Objects[*policyv1.PodDisruptionBudget](cluster.Client, &policyv1.PodDisruptionBudgetList{}, client.InNamespace(namespace)), done)
}

// awaitOne waits until one of the objects satisfies done.
func awaitOne[T client.Object](ctx context.Context, objects await.Source[T], done func(T) bool) error {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	_, err := await.For(ctx, objects, func(s await.State[T]) (bool, error) { return slices.ContainsFunc(s.List(), done), nil })
	return err
}

func manifests() []client.Object {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: app}
	pods := &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
	return []client.Object{
		&v1alpha1.TerminationPolicy{
			ObjectMeta: metav1.ObjectMeta{Name: "workers"},
			Spec:       v1alpha1.TerminationPolicySpec{NodeSelector: v1alpha1.MatchLabels(workerLabels)},
		},
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}},
		&policyv1.PodDisruptionBudget{
			ObjectMeta: meta,
			Spec:       policyv1.PodDisruptionBudgetSpec{Selector: pods, MaxUnavailable: new(intstr.FromInt32(1))},
		},
		&appsv1.Deployment{
			ObjectMeta: meta,
			Spec: appsv1.DeploymentSpec{
				Replicas: new(int32(replicas)),
				Selector: pods,
				Template: corev1.PodTemplateSpec{
					ObjectMeta: metav1.ObjectMeta{
						Labels:      pods.MatchLabels,
						Annotations: map[string]string{kubelet.StartAfter: "2s", kubelet.StopAfter: "3s"},
					},
					Spec: corev1.PodSpec{
						NodeSelector: workerLabels,
						Containers:   []corev1.Container{{Name: app, Image: "registry.k8s.io/pause:3.10"}},
					},
				},
			},
		},
	}
}
