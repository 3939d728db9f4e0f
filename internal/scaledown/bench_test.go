package scaledown_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/internal/fit"
	"github.com/sundown-dev/sundown/internal/scaledown"
)

const largeNodes, podsPerNode = 5000, 30

// large has 5,000 nodes in three zones and 150,000 pods, of workloads with so many replicas. Of every ten workloads,
// one has anti-affinity, one spreads over zones and one over nodes. The pods request about that percentage of the CPU.
func large(percent, replicas int) *cluster {
	c, random := &cluster{}, rand.New(rand.NewPCG(1, 0))
	for i := range largeNodes {
		c.node(fmt.Sprint("node-", i)).Labels[corev1.LabelTopologyZone] = fmt.Sprint(i % 3)
	}
	for app := range largeNodes * podsPerNode / replicas {
		name := fmt.Sprint("app-", app)
		own := &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}
		spec := corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
			corev1.ResourceCPU:    *resource.NewMilliQuantity(int64(100*percent/podsPerNode*(70+random.IntN(61))/100), resource.DecimalSI),
			corev1.ResourceMemory: *resource.NewQuantity(int64(1+random.IntN(500))<<20, resource.BinarySI),
		}}}}}
		spread := func(key string, skew int32) []corev1.TopologySpreadConstraint {
			return []corev1.TopologySpreadConstraint{{TopologyKey: key, MaxSkew: skew, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: own}}
		}
		switch random.IntN(10) {
		case 0:
			spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: own}},
			}}
		case 1:
			spec.TopologySpreadConstraints = spread(corev1.LabelTopologyZone, 1)
		case 2:
			spec.TopologySpreadConstraints = spread(corev1.LabelHostname, 1)
		}
		for i := range replicas {
			spec.NodeName = fmt.Sprint("node-", (app*replicas+i)%largeNodes)
			c.add(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: fmt.Sprint(name, "-", i), Labels: own.MatchLabels}, Spec: spec})
		}
	}
	return c
}

// BenchmarkPass times the answers for 5,000 nodes that are all due, from an index that is up to date.
func BenchmarkPass(b *testing.B) {
	for _, size := range []struct{ percent, replicas int }{{30, 10}, {60, 10}, {95, 10}, {30, 1}, {30, 500}} {
		b.Run(fmt.Sprintf("%d%% used, %d replicas", size.percent, size.replicas), func(b *testing.B) {
			c := large(size.percent, size.replicas)
			index, candidates, chosen := c.index(), c.candidates(), 0
			for b.Loop() {
				chosen = 0
				for _, answer := range scaledown.Choose(index.Model(scaledown.Sort(candidates)...), candidates) {
					if answer.Chosen() {
						chosen++
					}
				}
			}
			require.Less(b, chosen, largeNodes*(101-size.percent)/100)
			b.ReportMetric(float64(chosen), "chosen")
		})
	}
}

// BenchmarkIndex times the first reading of the cluster, which a leader does once.
func BenchmarkIndex(b *testing.B) {
	c := large(30, 10)
	var index *fit.Index
	for b.Loop() {
		index = c.index()
	}
	require.NotNil(b, index.Model().Node("node-0"))
}
