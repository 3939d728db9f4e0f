package e2e

import (
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sundown-dev/sundown/drain"
)

// appLabel ties pods to their workload and their budget.
const appLabel = "app"

// PodOption edits a pod, or the template of a workload's pods, before it is created.
type PodOption = func(*corev1.Pod)

// Bare leaves a pod without a controller.
func Bare(pod *corev1.Pod) { pod.OwnerReferences = nil }

// Mirror makes a pod the API's image of a static pod.
func Mirror(pod *corev1.Pod) {
	Bare(pod)
	PodAnnotation(corev1.MirrorPodAnnotationKey, "static")(pod)
}

// Grace sets a pod's termination grace period.
func Grace(grace time.Duration) PodOption {
	return func(pod *corev1.Pod) { pod.Spec.TerminationGracePeriodSeconds = new(int64(grace.Seconds())) }
}

// PodLabel labels a pod.
func PodLabel(key, value string) PodOption {
	return func(pod *corev1.Pod) { metav1.SetMetaDataLabel(&pod.ObjectMeta, key, value) }
}

// PodAnnotation annotates a pod.
func PodAnnotation(key, value string) PodOption {
	return func(pod *corev1.Pod) { metav1.SetMetaDataAnnotation(&pod.ObjectMeta, key, value) }
}

// Pod creates a pod on the node, and returns it once it runs. It has a controller, which never replaces it.
func (c *Cluster) Pod(node string, opts ...PodOption) *corev1.Pod {
	c.t.Helper()
	return AwaitState(c, Create(c, c.NewPod(node, opts...)), "is running", func(pod *corev1.Pod) bool {
		return pod.Status.Phase == corev1.PodRunning
	})
}

// NewPod returns what [Cluster.Pod] would create. With no node, the scheduler will pick one from the test's pool.
func (c *Cluster) NewPod(node string, opts ...PodOption) *corev1.Pod {
	pod := c.basePod("pod")
	pod.Spec.NodeName = node
	// A ConfigMap as the controller does nothing, and by existing keeps the garbage collector away.
	pod.OwnerReferences = []metav1.OwnerReference{
		{APIVersion: "v1", Kind: "ConfigMap", Name: c.owner.Name, UID: c.owner.UID, Controller: new(true)},
	}
	return apply(pod, opts)
}

func (c *Cluster) basePod(prefix string) *corev1.Pod {
	meta := c.meta(prefix)
	meta.Labels = map[string]string{appLabel: meta.Name}
	return &corev1.Pod{
		ObjectMeta: meta,
		Spec: corev1.PodSpec{
			Containers:                   []corev1.Container{c.backend.container()},
			NodeSelector:                 c.pool(),
			Tolerations:                  []corev1.Toleration{{Key: PoolLabel, Value: c.Name, Effect: corev1.TaintEffectNoSchedule}},
			AutomountServiceAccountToken: new(false),
		},
	}
}

// BlockedPod creates a pod whose budget, of the same name, refuses its eviction until [Cluster.Unblock].
func (c *Cluster) BlockedPod(node string, opts ...PodOption) *corev1.Pod {
	c.t.Helper()
	pod := AwaitState(c, c.Pod(node, opts...), "is ready", IsReady)
	c.Budget(pod, MinAvailable(1))
	return pod
}

// Unblock relaxes the budget of a [Cluster.BlockedPod].
func (c *Cluster) Unblock(pod *corev1.Pod) {
	c.t.Helper()
	Edit(c, &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: c.Name, Name: pod.Name}}, MinAvailable(0))
}

// AwaitTerminating waits until the pod has been evicted or deleted, and returns it as it was then.
func (c *Cluster) AwaitTerminating(pod *corev1.Pod) Event[*corev1.Pod] {
	c.t.Helper()
	return Await(c, pod, "is terminating", func(e Event[*corev1.Pod]) bool { return e.Object.DeletionTimestamp != nil })
}

// Pods lists, live, the pods of a Deployment or a DaemonSet. It leaves out those that were deleted and have
// stopped: a drain does not wait for the kubelet to remove them, so they can outlast their Node.
func (c *Cluster) Pods(workload client.Object) []*corev1.Pod {
	c.t.Helper()
	var list corev1.PodList
	require.NoError(c.t, c.Client.List(c.ctx, &list, client.InNamespace(c.Name), client.MatchingLabels{appLabel: workload.GetName()}))
	var pods []*corev1.Pod
	for i := range list.Items {
		pod := &list.Items[i]
		if !drain.Finished(pod) || pod.DeletionTimestamp == nil {
			pods = append(pods, pod)
		}
	}
	return pods
}

// IsReady says whether the pod is serving: Ready, and not terminating.
func IsReady(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}
