package placement_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/placement"
)

func TestUtilizationFollowsTheSchedulersFormula(t *testing.T) {
	starter := func(p *corev1.Pod) { p.Spec.InitContainers = []corev1.Container{container("cpu=7")} }
	sidecar := func(p *corev1.Pod) { p.Spec.InitContainers[0].RestartPolicy = new(corev1.ContainerRestartPolicyAlways) }
	overhead := func(p *corev1.Pod) { p.Spec.Overhead = list("cpu=1") }
	podLevel := func(p *corev1.Pod) { p.Spec.Resources = &corev1.ResourceRequirements{Requests: list("cpu=4")} }
	shrinking := func(p *corev1.Pod) {
		p.Status.ContainerStatuses = []corev1.ContainerStatus{{Resources: &corev1.ResourceRequirements{Requests: list("cpu=6")}}}
	}
	for name, test := range map[string]struct {
		pod      corev1.Pod
		resource corev1.ResourceName
		percent  int
	}{
		"an init container runs before the rest": {pod("a", "n", "cpu=1", starter), "cpu", 87},
		"a sidecar runs beside the rest":         {pod("a", "n", "cpu=1", starter, sidecar), "cpu", 100},
		"overhead":                               {pod("a", "n", "cpu=1", overhead), "cpu", 25},
		"pod-level requests":                     {pod("a", "n", "cpu=1", podLevel), "cpu", 50},
		"a resize that is not done":              {pod("a", "n", "cpu=1", shrinking), "cpu", 75},
		"memory is highest":                      {pod("a", "n", "cpu=1 memory=24Gi"), "memory", 75},
		"an extended resource is highest":        {pod("a", "n", "cpu=1 "+gpu+"=1"), gpu, 50},
		"a resource that the node has lost":      {pod("a", "n", "example.com/lost=1"), "example.com/lost", 100},
		"storage is not measured":                {pod("a", "n", "ephemeral-storage=90Gi"), "cpu", 0},
	} {
		got := placement.Utilization(new(node("n", has(gpu+"=2"))), []corev1.Pod{test.pod}, false)
		assert.Equal(t, placement.Usage{Resource: test.resource, Percent: test.percent, Pods: 1}, got, name)
	}
}

func TestUtilizationLeavesOutPodsThatNeedNoOtherNode(t *testing.T) {
	n := node("n")
	pods := []corev1.Pod{pod("a", "n", "cpu=1", daemon), pod("b", "n", "cpu=2", terminating), pod("c", "n", "cpu=4", finished)}
	assert.Equal(t, placement.Usage{Resource: "cpu"}, placement.Utilization(&n, pods, false))
	assert.Equal(t, placement.Usage{Resource: "cpu", Percent: 50, Pods: 1}, placement.Utilization(&n, pods, true))
}

func TestBelowIsExact(t *testing.T) {
	below := func(percent int32, pods ...corev1.Pod) bool {
		return placement.Utilization(new(node("n", has("memory=100Pi"))), pods, false).Below(percent)
	}
	assert.True(t, below(50, pod("a", "n", "cpu=3999m")))
	assert.False(t, below(50, pod("a", "n", "cpu=4")))
	assert.False(t, below(29, pod("a", "n", "cpu=2320m")), "0.29*100 is below 29 in floating point")
	assert.False(t, below(99, pod("a", "n", "memory=99Pi")), "a hundred times this overflows")
	assert.True(t, below(0), "an empty node")
	assert.False(t, below(0, pod("a", "n", "")), "a pod that requests nothing is still a pod")
}
