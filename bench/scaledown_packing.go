package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/await"
	"github.com/sundown-dev/sundown/drain"
)

const (
	packingNodes, packingPodsEach = 60, 6
	// So many pods of this size fill a node exactly.
	packingPodsToFill, packingPodMilliCPU = 20, 400
	// steadyFor outlasts the gap between two removals, in which scale-down can look as if it had ended.
	steadyFor = 10 * time.Second
)

// packing is the outcome of one scale-down.
type packing struct {
	nodes, readyPods int
	// movedPods counts a pod and its replacements as one.
	movedPods, evictions, seconds float64
	blockers                      string
}

// scaleDownPacking measures how tightly scale-down packs a cluster, and how often it moves a pod to get there.
func scaleDownPacking(ctx context.Context, s settings) error {
	count := s.scaled(packingNodes)
	pods := count * packingPodsEach
	fmt.Printf("scale-down of %d nodes at %d%%, whose %d pods would fit on %d\n",
		count, 100*packingPodsEach/packingPodsToFill, pods, (pods+packingPodsToFill-1)/packingPodsToFill)
	for range s.repeats {
		if err := withCluster(ctx, false, func(ctx context.Context, l *benchCluster) error {
			batch, err := l.preparePacking(ctx, count)
			if err != nil {
				return err
			}
			p, err := l.measurePacking(ctx, batch)
			if err != nil {
				return err
			}
			fmt.Printf("  %d nodes left after %.0f s, with %d pods Ready; marked nodes: %s\n", p.nodes, p.seconds, p.readyPods, p.blockers)
			fmt.Printf("    %.0f evictions: %.2f for each of the %.0f pods that moved, %.2f for each pod in the cluster\n",
				p.evictions, p.evictions/max(1, p.movedPods), p.movedPods, p.evictions/float64(pods))
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

func (l *benchCluster) preparePacking(ctx context.Context, count int) (batch string, err error) {
	if err := l.installWith(ctx, "10%", markOnly(100)); err != nil {
		return "", err
	}
	batch = l.newBatch()
	nodes, err := l.addNodes(ctx, batch, "marked", count)
	if err != nil {
		return "", err
	}
	pods := count * packingPodsEach
	for i := 0; i < pods; i += workloadSize {
		pod := template(batch)
		pod.Labels[workloadLabel] = workloadOf(i)
		requestCPU(&pod.Spec, packingPodMilliCPU)
		if err := l.addDeployment(ctx, workloadOf(i), int32(min(workloadSize, pods-i)), pod); err != nil {
			return "", err
		}
	}
	if err := l.awaitPods(ctx, batch, pods, drain.Ready); err != nil {
		return "", err
	}
	if err := l.start(ctx); err != nil {
		return "", err
	}
	return batch, l.awaitMarked(ctx, nodes)
}

func (l *benchCluster) measurePacking(ctx context.Context, batch string) (p packing, err error) {
	before, err := l.readyPods(ctx, batch)
	if err != nil {
		return packing{}, err
	}
	w, err := await.Start(ctx, l.batchNodes())
	if err != nil {
		return packing{}, err
	}
	defer w.Stop()
	if p.evictions, err = increase(func() (float64, error) {
		return l.serverMetric(ctx, "apiserver_request_total", `subresource="eviction"`, `code="201"`, `dry_run=""`)
	}, func() error {
		start := time.Now()
		if err := l.editPolicy(ctx, policyName, scaleDownOn); err != nil {
			return err
		}
		end, err := awaitScaleDownEnd(ctx, w)
		p.seconds = end.Sub(start).Seconds()
		return err
	}); err != nil {
		return packing{}, err
	}
	after, err := l.readyPods(ctx, batch)
	p.nodes, p.readyPods, p.blockers = len(w.State().Objects), len(after), countBlockers(w.State())
	// However often a pod's replacements moved, the first move took one of the original pods.
	for uid := range before {
		if !after[uid] {
			p.movedPods++
		}
	}
	return p, err
}

func (l *benchCluster) readyPods(ctx context.Context, batch string) (map[types.UID]bool, error) {
	var pods corev1.PodList
	err := l.Client.List(ctx, &pods, client.MatchingLabels{batchLabel: batch})
	ready := map[types.UID]bool{}
	for i := range pods.Items {
		if pod := &pods.Items[i]; drain.Ready(pod) {
			ready[pod.UID] = true
		}
	}
	return ready, err
}

// awaitScaleDownEnd returns the start of the first stretch of steadyFor in which scale-down has nothing to do.
func awaitScaleDownEnd(ctx context.Context, w *await.Watch[*corev1.Node]) (time.Time, error) {
	until := func(ctx context.Context, active bool) error {
		_, err := w.Until(ctx, func(s await.State[*corev1.Node]) (bool, error) {
			return slices.ContainsFunc(s.List(), inScaleDown) == active, nil
		})
		return err
	}
	for {
		if err := until(ctx, false); err != nil {
			return time.Time{}, err
		}
		end := time.Now()
		resumed, err := within(ctx, steadyFor, func(ctx context.Context) error { return until(ctx, true) })
		if err != nil || !resumed {
			return end, err
		}
	}
}

// inScaleDown reports whether the node is leaving, has been chosen to, or has yet to say why it stays.
func inScaleDown(node *corev1.Node) bool {
	chosen := slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == v1alpha1.TaintTerminable })
	return v1alpha1.PhaseOf(node).Leaving() || chosen || (marked(node) && !answered(node))
}
