package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/await"
)

// admission measures what the seal and the guard add to other people's requests.
func admission(ctx context.Context, s settings) error {
	count := s.scaled(1000)
	fmt.Println("median time of a pod's creation, its bind, and a node status update")
	return withCluster(ctx, false, func(ctx context.Context, l *benchCluster) error {
		nodes, err := l.addNodes(ctx, l.newBatch(), "node", count+1)
		if err != nil {
			return err
		}
		for _, stage := range []struct {
			name    string
			prepare func() error
		}{
			{"not installed", func() error { return nil }},
			{"0 sealed", func() (err error) {
				if err = l.install(ctx, "100%"); err == nil {
					l.controller, err = l.StartController(ctx, "--settle=1h") // which holds each node sealed
				}
				return errors.Join(err, l.awaitManaged(ctx, nodes))
			}},
			{"1 sealed", func() error { return l.seal(ctx, nodes[1:2]) }},
			{fmt.Sprint(count, " sealed"), func() error { return l.seal(ctx, nodes[1:]) }},
		} {
			if err := stage.prepare(); err != nil {
				return err
			}
			if l.controller != nil {
				if _, err := l.awaitIdle(ctx); err != nil {
					return err
				}
			}
			medians, err := l.timeOrdinaryWrites(ctx, nodes[0], 200*s.repeats)
			if err != nil {
				return err
			}
			fmt.Printf("  %-14s %s\n", stage.name, medians)
		}
		return nil
	})
}

// seal deletes the nodes, and returns once all are sealed.
func (l *benchCluster) seal(ctx context.Context, nodes []*corev1.Node) error {
	for some := range slices.Chunk(nodes, 100) {
		if err := removeWithSundown(ctx, l, some); err != nil {
			return err
		}
	}
	_, err := await.For(ctx, await.Objects[*corev1.Node](l.Client, &corev1.NodeList{}, client.HasLabels{v1alpha1.LabelSealed}),
		func(s await.State[*corev1.Node]) (bool, error) { return len(s.Objects) == len(nodes), nil })
	return err
}

func (l *benchCluster) timeOrdinaryWrites(ctx context.Context, node *corev1.Node, count int) (medians string, err error) {
	batch := l.newBatch()
	var creates, binds, updates []float64
	timed := func(into *[]float64, do func() error) error {
		start := time.Now()
		err := do()
		*into = append(*into, time.Since(start).Seconds()*1000)
		return err
	}
	for i := range count {
		t := template(batch)
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprintf("%s-%d", batch, i)}, Spec: t.Spec}
		pod.Spec.SchedulerName = "none"
		binding := &corev1.Binding{ObjectMeta: pod.ObjectMeta, Target: corev1.ObjectReference{Kind: "Node", Name: node.Name}}
		heartbeat := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status":{"nodeInfo":{"bootID":%q}}}`, pod.Name))
		if err := errors.Join(
			timed(&creates, func() error { return l.Client.Create(ctx, pod) }),
			timed(&updates, func() error { return l.Client.Status().Patch(ctx, node, heartbeat) }),
			timed(&binds, func() error { return l.Client.SubResource("binding").Create(ctx, pod, binding) }),
			l.Client.Delete(ctx, pod, client.GracePeriodSeconds(0)),
		); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("create %.1f ms, bind %.1f ms, status %.1f ms", median(creates), median(binds), median(updates)), nil
}
