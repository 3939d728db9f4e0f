package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/await"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/hack/localcluster"
)

const (
	rollNodes, rollZones, rollSlots, rollPodsEach = 100, 3, 10, 5
	// replacementTakes is from the end of a machine to its replacement's Node. Real ones take longer.
	replacementTakes = 20 * time.Second
)

// rollPool measures what a roll adds to the time that its replacements take, and how short it leaves the pool.
func rollPool(ctx context.Context, s settings) error {
	count, waves := s.scaled(rollNodes), 0
	for zone := range rollZones {
		inZone := (count + rollZones - 1 - zone) / rollZones
		waves += (inZone + rollSlots - 1) / rollSlots
	}
	floor := time.Duration(waves) * replacementTakes
	fmt.Printf("roll of %d nodes in %d zones, %d at a time; a replacement takes %s, so %d waves of them take %.0f s\n",
		count, rollZones, rollSlots, replacementTakes, waves, floor.Seconds())
	return withCluster(ctx, false, func(ctx context.Context, l *benchCluster) error {
		batch, err := l.prepareRoll(ctx, count)
		if err != nil {
			return err
		}
		took, fewest, err := l.measureRoll(ctx, batch)
		if err == nil {
			fmt.Printf("  %.1f s (%.3f of that); never fewer than %d nodes were Ready and schedulable\n", took.Seconds(), took.Seconds()/floor.Seconds(), fewest)
		}
		return err
	})
}

func (l *benchCluster) prepareRoll(ctx context.Context, count int) (batch string, err error) {
	if err := l.install(ctx, "10%"); err != nil {
		return "", err
	}
	if err := l.editPolicy(ctx, policyName, func(spec *v1alpha1.TerminationPolicySpec) {
		spec.MaxConcurrent, spec.RollBy = new(intstr.FromInt32(rollSlots)), corev1.LabelTopologyZone
	}); err != nil {
		return "", err
	}
	if err := l.start(ctx); err != nil {
		return "", err
	}
	batch = l.newBatch()
	if _, err := l.addNodes(ctx, batch, "old", count, func(i int, node *corev1.Node) { node.Labels[corev1.LabelTopologyZone] = fmt.Sprint(i % rollZones) }); err != nil {
		return "", err
	}
	pods := count * rollPodsEach
	for i := 0; i < pods; i += workloadSize {
		pod := template(batch)
		pod.Labels[workloadLabel] = workloadOf(i)
		if err := l.addDeployment(ctx, workloadOf(i), int32(min(workloadSize, pods-i)), pod); err != nil {
			return "", err
		}
	}
	return batch, l.awaitPods(ctx, batch, pods, drain.Ready)
}

// measureRoll plays the machines' group while the plugin runs.
func (l *benchCluster) measureRoll(ctx context.Context, batch string) (took time.Duration, fewest int, err error) {
	group, ctx := errgroup.WithContext(ctx)
	watching, stop := context.WithCancel(ctx)
	defer stop()
	w, err := await.Start(watching, l.batchNodes(), func(e await.Event[*corev1.Node]) {
		if e.Type != await.Gone {
			return
		}
		replacement := localcluster.NewNode(e.Object.Name + "-new")
		replacement.Labels[batchLabel], replacement.Labels[corev1.LabelTopologyZone] = batch, e.Object.Labels[corev1.LabelTopologyZone]
		group.Go(func() error {
			if err := pause(ctx, replacementTakes); err != nil {
				return err
			}
			return l.addNode(ctx, replacement)
		})
	})
	if err != nil {
		return 0, 0, err
	}
	defer w.Stop()
	group.Go(func() error {
		defer stop()
		start := time.Now()
		output, err := l.Kubectl(ctx, "sundown", "delete", "-l", batchLabel+"="+batch, "--wait-for-replacement").CombinedOutput()
		if took = time.Since(start); err != nil {
			return fmt.Errorf("kubectl sundown delete: %w: %s", err, output)
		}
		return nil
	})
	fewest = len(w.State().Objects)
	_, err = w.Until(watching, func(s await.State[*corev1.Node]) (bool, error) {
		serving := 0
		for _, node := range s.Objects {
			if v1alpha1.NodeReady(node) && !node.Spec.Unschedulable {
				serving++
			}
		}
		fewest = min(fewest, serving)
		return false, nil
	})
	if watching.Err() != nil {
		err = group.Wait()
	}
	return took, fewest, err
}
