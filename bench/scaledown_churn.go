package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/await"
)

const (
	churnNodes = 1000
	// churnWarmUp keeps the writes that follow a change of policy out of the churnWindow that is measured.
	churnWarmUp, churnWindow = 3 * time.Second, 20 * time.Second
	// oneNodePolicy manages a single node, so that it can be due while the others are only marked.
	oneNodePolicy = "bench-one-node"
)

// churnStage is one setting of the policies, and what its runs measured. Each stage adds to the one before.
type churnStage struct {
	name string
	// policy has its scale-down turned on, after which these nodes are due. It is empty for marking only.
	policy string
	due    []*corev1.Node

	percents, rates, answerSeconds []float64
	blockers                       string
}

// scaleDownChurn measures what nodes that are due and cannot go add to the cost of pod events.
func scaleDownChurn(ctx context.Context, s settings) error {
	count := s.scaled(churnNodes)
	fmt.Printf("scale-down under pod churn, %d marked nodes and %d pods, with no room for a node to go\n", count, count*poolPodsEach)
	return withCluster(ctx, false, func(ctx context.Context, l *benchCluster) error {
		nodes, err := l.prepareChurn(ctx, count)
		if err != nil {
			return err
		}
		stages := []*churnStage{
			{name: "marking only"},
			{name: "one node due", policy: oneNodePolicy, due: nodes[:1]},
			{name: "all due", policy: policyName, due: nodes},
		}
		for range s.repeats {
			if err := errors.Join(l.editPolicy(ctx, oneNodePolicy, scaleDownOff), l.editPolicy(ctx, policyName, scaleDownOff)); err != nil {
				return err
			}
			if err := l.awaitMarked(ctx, nodes); err != nil {
				return err
			}
			for _, stage := range stages {
				if err := l.measureChurn(ctx, nodes, stage); err != nil {
					return fmt.Errorf("%s: %w", stage.name, err)
				}
			}
		}
		printChurn(stages)
		return nil
	})
}

func printChurn(stages []*churnStage) {
	for _, stage := range stages {
		fmt.Printf("  %-13s %5.1f%% of a core, at %.1f pods replaced a second   runs: %.1f\n",
			stage.name, median(stage.percents), median(stage.rates), stage.percents)
		if stage.policy != "" {
			fmt.Printf("    %.1f times marking only; answered after %s; marked nodes: %s\n",
				median(stage.percents)/median(stages[0].percents), formatSeconds(median(stage.answerSeconds)), stage.blockers)
		}
	}
}

func (l *benchCluster) prepareChurn(ctx context.Context, count int) ([]*corev1.Node, error) {
	if err := l.installWith(ctx, "10%", markOnly(poolBelowPercent)); err != nil {
		return nil, err
	}
	nodes, err := l.addPoolWithoutRoom(ctx, count)
	if err != nil {
		return nil, err
	}
	if err := l.Client.Create(ctx, &v1alpha1.TerminationPolicy{ObjectMeta: metav1.ObjectMeta{Name: oneNodePolicy}, Spec: v1alpha1.TerminationPolicySpec{
		NodeSelector:  v1alpha1.MatchLabels(map[string]string{corev1.LabelHostname: nodes[0].Name}),
		Priority:      1,
		Underutilized: markOnly(poolBelowPercent),
	}}); err != nil {
		return nil, err
	}
	return nodes, l.start(ctx)
}

// measureChurn adds one run to the stage.
func (l *benchCluster) measureChurn(ctx context.Context, nodes []*corev1.Node, stage *churnStage) error {
	churn := &podChurn{cluster: l, batch: l.newBatch(), nodes: nodes}
	group, ctx := errgroup.WithContext(ctx)
	measured := make(chan struct{})
	group.Go(func() error { return churn.run(ctx, measured) })
	group.Go(func() error {
		defer close(measured)
		if stage.policy != "" {
			result, err := l.timeAnswers(ctx, stage.policy, stage.due)
			if err != nil {
				return err
			}
			stage.answerSeconds = append(stage.answerSeconds, result.seconds)
		}
		if err := pause(ctx, churnWarmUp); err != nil {
			return err
		}
		start, before := time.Now(), churn.created.Load()
		cpu, err := l.controllerCPU(ctx, func() error { return pause(ctx, churnWindow) })
		if err != nil {
			return err
		}
		seconds := time.Since(start).Seconds()
		stage.percents = append(stage.percents, 100*cpu/seconds)
		stage.rates = append(stage.rates, float64(churn.created.Load()-before)/seconds)

		state, err := await.For(ctx, l.batchNodes(), allStayAnd(nodes, marked))
		stage.blockers = countBlockers(state)
		return err
	})
	return group.Wait()
}
