package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// admission measures what the seal and the guard add to other people's requests.
func admission(ctx context.Context, _ settings) error {
	fmt.Println("median time of a pod's creation, its bind, and a node status update")
	return withCluster(ctx, false, func(ctx context.Context, l *benchCluster) error {
		nodes, err := l.addNodes(ctx, l.newBatch(), "node", 101)
		if err != nil {
			return err
		}
		for _, stage := range []struct {
			name    string
			prepare func() error
		}{
			{"not installed", func() error { return nil }},
			{"0 sealed", func() error { return l.Install(ctx) }},
			{"100 sealed", func() error { return l.seal(ctx, nodes[1:]) }},
		} {
			if err := stage.prepare(); err != nil {
				return err
			}
			medians, err := l.timeOrdinaryWrites(ctx, nodes[0])
			if err != nil {
				return err
			}
			fmt.Printf("  %-14s %s\n", stage.name, medians)
		}
		return nil
	})
}

// seal acts as Sundown, with no controller running that would take the labels off again.
func (l *benchCluster) seal(ctx context.Context, nodes []*corev1.Node) error {
	kubeconfig, err := l.KubeconfigFor(ctx, v1alpha1.DefaultNamespace, v1alpha1.ServiceAccount)
	if err != nil {
		return err
	}
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	config.QPS = -1
	asSundown, err := client.New(config, client.Options{})
	if err != nil {
		return err
	}
	return inParallel(ctx, 8, nodes, func(ctx context.Context, node *corev1.Node) error {
		sealed := node.DeepCopy()
		v1alpha1.SetSealed(sealed, true)
		return asSundown.Patch(ctx, sealed, client.MergeFrom(node))
	})
}

func (l *benchCluster) timeOrdinaryWrites(ctx context.Context, node *corev1.Node) (medians string, err error) {
	batch := l.newBatch()
	var creates, binds, updates []float64
	timed := func(into *[]float64, do func() error) error {
		start := time.Now()
		err := do()
		*into = append(*into, time.Since(start).Seconds()*1000)
		return err
	}
	for i := range 200 {
		t := template(batch)
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprintf("%s-%d", batch, i)}, Spec: t.Spec}
		pod.Spec.SchedulerName = "none"
		binding := &corev1.Binding{ObjectMeta: pod.ObjectMeta, Target: corev1.ObjectReference{Kind: "Node", Name: node.Name}}
		heartbeat := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status":{"nodeInfo":{"bootID":%q}}}`, pod.Name))
		if err := errors.Join(
			timed(&creates, func() error { return l.Client.Create(ctx, pod) }),
			timed(&updates, func() error { return l.Client.Status().Patch(ctx, node, heartbeat) }),
			timed(&binds, func() error { return l.Client.SubResource("binding").Create(ctx, pod, binding) }),
		); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("create %.1f ms, bind %.1f ms, status %.1f ms", median(creates), median(binds), median(updates)), nil
}
