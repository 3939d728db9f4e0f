package caches

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/placement"
)

const busyPod = `
metadata:
  namespace: shop
  labels: {app: web}
  annotations: {notes: long, cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}
spec:
  nodeName: node
  terminationGracePeriodSeconds: 0
  tolerations: [{operator: Exists}]
  overhead: {cpu: 250m}
  volumes: [{name: scratch, emptyDir: {}}, {name: token, projected: {}}]
  initContainers: [{name: proxy, restartPolicy: Always, resources: {requests: {cpu: 500m}}}]
  containers: [{name: main, image: web, env: [{name: A, value: b}], resources: {requests: {cpu: "1"}}}]
status:
  phase: Running
  conditions: [{type: Initialized, status: "True"}, {type: Ready, status: "True"}]
  containerStatuses: [{name: main, allocatedResources: {cpu: "1"}, resources: {requests: {cpu: "1"}}}]
`

func podNamed(t *testing.T, name string) corev1.Pod {
	t.Helper()
	var pod corev1.Pod
	require.NoError(t, yaml.UnmarshalStrict([]byte(busyPod), &pod))
	pod.Name = name
	return pod
}

func TestTheSchedulersMessageIsKeptOnlyWhileThePodHasNoNode(t *testing.T) {
	for node, want := range map[string]string{"": "0/3 nodes are available", "node": ""} {
		pod := podNamed(t, "web")
		pod.Spec.NodeName = node
		pod.Status.Conditions = []corev1.PodCondition{
			{Type: corev1.PodScheduled, Message: "0/3 nodes are available"}, {Type: corev1.PodReady, Message: "containers with unready status"},
		}

		newPodTrimmer().trim(&pod)

		require.Equal(t, []corev1.PodCondition{{Type: corev1.PodScheduled, Message: want}, {Type: corev1.PodReady}}, pod.Status.Conditions)
	}
}

func TestTrimmingChangesNoDecision(t *testing.T) {
	var node corev1.Node
	require.NoError(t, yaml.Unmarshal([]byte(`{metadata: {name: node}, status: {allocatable: {cpu: "10"}}}`), &node))
	whole := []corev1.Pod{podNamed(t, "plain"), podNamed(t, "twin"), podNamed(t, "protected"), podNamed(t, "shrinking")}
	whole[2].Annotations["karpenter.sh/do-not-disrupt"] = "true"
	whole[3].Spec.Containers[0].Resources.Requests = whole[3].Spec.Overhead

	trimmer, trimmed := newPodTrimmer(), make([]corev1.Pod, len(whole))
	for i := range whole {
		whole[i].DeepCopyInto(&trimmed[i])
		// An informer may do so twice.
		trimmer.trim(&trimmed[i])
		trimmer.trim(&trimmed[i])
	}

	decisions := func(pods []corev1.Pod) string {
		plan := drain.NewPlan(time.Time{}, &drain.Snapshot{Node: &node, Pods: pods}, drain.Progress{})
		text, err := yaml.Marshal(struct {
			Plan        drain.Plan
			Protections []drain.Blocker
		}{plan, plan.Protections()})
		require.NoError(t, err)
		return string(text)
	}
	require.Equal(t, decisions(whole), decisions(trimmed))
	require.Equal(t, 70, placement.Utilization(&node, trimmed, false).Percent)

	require.Empty(t, trimmed[0].Spec.Containers[0].Env)
	require.NotContains(t, trimmed[0].Annotations, "notes")
	require.Same(t, &trimmed[0].Spec.Containers[0], &trimmed[1].Spec.Containers[0])
}
