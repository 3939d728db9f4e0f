package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/await"
)

// measureTimeout ends a timed wait. A slow controller is a result, so the wait then counts as infinite and is no error.
const measureTimeout = 2 * time.Minute

func formatSeconds(seconds float64) string {
	if math.IsInf(seconds, 1) {
		return fmt.Sprintf("over %.0f s", measureTimeout.Seconds())
	}
	return fmt.Sprintf("%.2f s", seconds)
}

// within reports whether the wait ended before the timeout.
func within(ctx context.Context, timeout time.Duration, wait func(context.Context) error) (bool, error) {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := wait(limited)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return false, nil
	}
	return err == nil, err
}

func (l *benchCluster) batchNodes() await.Source[*corev1.Node] {
	return await.Objects[*corev1.Node](l.Client, &corev1.NodeList{}, client.HasLabels{batchLabel})
}

func marked(node *corev1.Node) bool { return v1alpha1.PhaseOf(node) == v1alpha1.PhaseUnderutilized }

func answered(node *corev1.Node) bool { return marked(node) && v1alpha1.BlockedBy(node) != "" }

// allStayAnd holds when every node passes the test. It fails if one leaves, since the figures would then be of other work.
func allStayAnd(nodes []*corev1.Node, test func(*corev1.Node) bool) await.Condition[*corev1.Node] {
	return func(s await.State[*corev1.Node]) (bool, error) {
		all := true
		for _, node := range nodes {
			seen := s.Objects[node.UID]
			if seen == nil || v1alpha1.PhaseOf(seen).Leaving() {
				return false, fmt.Errorf("node %s is being removed, although its pods fit nowhere else", node.Name)
			}
			all = all && test(seen)
		}
		return all, nil
	}
}

// awaitMarked returns once the nodes are marked and none shows a blocker, and the controller has had time to go idle.
func (l *benchCluster) awaitMarked(ctx context.Context, nodes []*corev1.Node) error {
	if _, err := await.For(ctx, l.batchNodes(), allStayAnd(nodes, func(node *corev1.Node) bool { return marked(node) && !answered(node) })); err != nil {
		return err
	}
	_, err := l.awaitIdle(ctx)
	return err
}

// answers is how long due nodes took to say why they stay, and what they said.
type answers struct {
	seconds  float64
	blockers string
}

// timeAnswers turns on a policy's scale-down, and waits until each of the nodes shows a blocker.
func (l *benchCluster) timeAnswers(ctx context.Context, policy string, nodes []*corev1.Node) (answers, error) {
	w, err := await.Start(ctx, l.batchNodes())
	if err != nil {
		return answers{}, err
	}
	defer w.Stop()
	start := time.Now()
	if err := l.editPolicy(ctx, policy, scaleDownOn); err != nil {
		return answers{}, err
	}
	inTime, err := within(ctx, measureTimeout, func(ctx context.Context) error {
		_, err := w.Until(ctx, allStayAnd(nodes, answered))
		return err
	})
	result := answers{seconds: time.Since(start).Seconds(), blockers: countBlockers(w.State())}
	if !inTime {
		result.seconds = math.Inf(1)
	}
	return result, err
}

// countBlockers counts the marked nodes by the blocker that they show.
func countBlockers(s await.State[*corev1.Node]) string {
	counts := map[string]int{}
	for _, node := range s.Objects {
		if answered(node) {
			counts[string(v1alpha1.BlockedBy(node))]++
		} else if marked(node) {
			counts["without a blocker"]++
		}
	}
	if len(counts) == 0 {
		return "none"
	}
	var parts []string
	for _, blocker := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[blocker], " ", blocker))
	}
	return strings.Join(parts, ", ")
}
