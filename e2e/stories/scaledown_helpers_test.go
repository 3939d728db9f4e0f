package stories_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/e2e"
	"github.com/sundown-dev/sundown/hack/localcluster/kubelet"
)

// neverScaledDown keeps a node as a place for pods.
var neverScaledDown = e2e.NodeAnnotation(v1alpha1.AnnotationDoNotDisrupt, "true")

func isBlockedBy(node *corev1.Node, cause v1alpha1.Cause, details ...string) bool {
	missing := func(detail string) bool {
		return !strings.Contains(node.Annotations[v1alpha1.AnnotationDetail], detail)
	}
	return v1alpha1.BlockedBy(node) == cause && !slices.ContainsFunc(details, missing)
}

// awaitKept waits until a due node says why it stays, and fails at once if it starts to leave instead.
func awaitKept(t *testing.T, c *e2e.Cluster, node string, cause v1alpha1.Cause, details ...string) {
	t.Helper()
	kept := c.AwaitNode(node, fmt.Sprintf("is kept by %s, mentioning %q", cause, details), func(n *corev1.Node) bool {
		return isBlockedBy(n, cause, details...) || v1alpha1.PhaseOf(n).Leaving()
	})
	require.Equal(t, v1alpha1.PhaseUnderutilized, v1alpha1.PhaseOf(kept), "node %s should be kept by %s", node, cause)
}

func requireNeverLeft(t *testing.T, c *e2e.Cluster, node string) {
	t.Helper()
	require.NotContains(t, c.Phases(node), v1alpha1.PhaseTerminable, "node %s started to leave", node)
}

// requireRunsOn waits until a workload of one replica has a Ready pod, and asserts where.
func requireRunsOn(t *testing.T, c *e2e.Cluster, workload client.Object, node string) *corev1.Pod {
	t.Helper()
	pod := c.AwaitReadyPods(workload, 1)[0]
	require.Equal(t, node, pod.Spec.NodeName, "the node of pod %s", pod.Name)
	return pod
}

// deploymentOn starts one replica on the node. Its replacement can run on any other.
func deploymentOn(t *testing.T, c *e2e.Cluster, node string, opts ...e2e.PodOption) *appsv1.Deployment {
	t.Helper()
	web := c.Deployment(1, append(opts, prefers(node))...)
	requireRunsOn(t, c, web, node)
	return web
}

func prefers(node string) e2e.PodOption {
	return func(pod *corev1.Pod) {
		pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 100, Preference: corev1.NodeSelectorTerm{
				MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}},
			}}},
		}}
	}
}

func scaleTo(c *e2e.Cluster, workload client.Object, replicas int32) {
	switch w := workload.(type) {
	case *appsv1.Deployment:
		e2e.Edit(c, w, func(d *appsv1.Deployment) { d.Spec.Replicas = &replicas })
	case *appsv1.StatefulSet:
		e2e.Edit(c, w, func(s *appsv1.StatefulSet) { s.Spec.Replicas = &replicas })
	}
}

// awaitUnready returns a pod of the workload that runs and is not Ready.
func awaitUnready(c *e2e.Cluster, workload client.Object) (pod *corev1.Pod) {
	c.Poll(workload.GetName()+" has a pod that runs and is not ready", func() error {
		for _, pod = range c.Pods(workload) {
			if pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil && !e2e.IsReady(pod) {
				return nil
			}
		}
		return fmt.Errorf("%s has none", workload.GetName())
	})
	return pod
}

// makeReady undoes [e2e.Unready], and returns the pod as it was when it became Ready.
func makeReady(c *e2e.Cluster, pod *corev1.Pod) *corev1.Pod {
	e2e.Edit(c, pod, func(p *corev1.Pod) { delete(p.Annotations, kubelet.Unready) })
	return e2e.AwaitState(c, pod, "is ready", func(p *corev1.Pod) bool { return p.UID == pod.UID && e2e.IsReady(p) })
}

func makeUnready(c *e2e.Cluster, pod *corev1.Pod) {
	e2e.Edit(c, pod, e2e.Unready)
	e2e.AwaitState(c, pod, "is not ready", func(p *corev1.Pod) bool { return p.Annotations[kubelet.Unready] != "" && !e2e.IsReady(p) })
}

// fewestReady returns the fewest Ready pods that the workload has had since it first had all those replicas Ready.
func fewestReady(t *testing.T, c *e2e.Cluster, workload client.Object, replicas int) int {
	t.Helper()
	fewest, started, ready := replicas, false, sets.New[types.UID]()
	for _, e := range c.PodHistory(workload) {
		ready.Delete(e.Object.UID)
		if !e.Gone && e2e.IsReady(e.Object) {
			ready.Insert(e.Object.UID)
		}
		if started = started || ready.Len() >= replicas; started {
			fewest = min(fewest, ready.Len())
		}
	}
	require.True(t, started, "%s never had %d pods ready", workload.GetName(), replicas)
	return fewest
}

// podsEver counts the pods that the workload has had.
func podsEver(c *e2e.Cluster, workload client.Object) int {
	pods := sets.New[types.UID]()
	for _, e := range c.PodHistory(workload) {
		pods.Insert(e.Object.UID)
	}
	return pods.Len()
}

// refuseNewPods creates a quota that lets the running pods be, and admits no other.
func refuseNewPods(t *testing.T, c *e2e.Cluster) *corev1.ResourceQuota {
	t.Helper()
	quota := quotaOf(c, corev1.ResourcePods, "0")
	awaitAdmission(t, c, "the quota refuses new pods", func(_ *corev1.Pod, err error) bool { return apierrors.IsForbidden(err) })
	return quota
}

// awaitAdmission repeats a dry run of a pod's creation until check accepts the result. Admission reads from caches.
func awaitAdmission(t *testing.T, c *e2e.Cluster, step string, check func(*corev1.Pod, error) bool, opts ...e2e.PodOption) {
	t.Helper()
	probe := c.NewPod("", opts...)
	c.Poll(step, func() error {
		pod := probe.DeepCopy()
		if err := c.Client.Create(t.Context(), pod, client.DryRunAll); !check(pod, err) {
			return fmt.Errorf("a dry run gave the containers %v, and the error %w", pod.Spec.Containers, err)
		}
		return nil
	})
}
