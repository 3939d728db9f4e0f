package e2e

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Deployment creates one in the test's pool, and returns it once all its replicas are ready.
func (c *Cluster) Deployment(replicas int32, opts ...PodOption) *appsv1.Deployment {
	c.t.Helper()
	pod := apply(c.basePod("web"), opts)
	return c.AwaitReplicas(Create(c, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Name, Name: pod.Name},
		Spec:       appsv1.DeploymentSpec{Replicas: &replicas, Selector: selectorOf(pod), Template: templateOf(pod)},
	}))
}

// AwaitReplicas waits until, from now on, the Deployment has all its replicas ready.
func (c *Cluster) AwaitReplicas(deployment *appsv1.Deployment) *appsv1.Deployment {
	c.t.Helper()
	// Its status can be from before the last eviction.
	c.AwaitReadyPods(deployment, *Get(c, deployment).Spec.Replicas)
	now := c.revision(Get(c, deployment))
	return AwaitState(c, deployment, "has all replicas ready", func(d *appsv1.Deployment) bool {
		return c.revision(d) >= now && d.Status.ReadyReplicas == *d.Spec.Replicas
	})
}

// AwaitReadyPods waits until at least so many of a workload's pods are ready, and returns those that are.
func (c *Cluster) AwaitReadyPods(workload client.Object, want int32) (ready []*corev1.Pod) {
	c.t.Helper()
	c.Poll(workload.GetName()+" has all its pods ready", func() error {
		ready = slices.DeleteFunc(c.Pods(workload), func(pod *corev1.Pod) bool { return !IsReady(pod) })
		if len(ready) < int(want) {
			return fmt.Errorf("%d of %d are", len(ready), want)
		}
		return nil
	})
	return ready
}

// StatefulSet creates one in the test's pool, and returns it once all its replicas are ready.
func (c *Cluster) StatefulSet(replicas int32, opts ...PodOption) *appsv1.StatefulSet {
	c.t.Helper()
	pod := apply(c.basePod("db"), opts)
	set := Create(c, &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Name, Name: pod.Name},
		Spec:       appsv1.StatefulSetSpec{Replicas: &replicas, Selector: selectorOf(pod), Template: templateOf(pod)},
	})
	return AwaitState(c, set, "has all replicas ready", func(s *appsv1.StatefulSet) bool { return s.Status.ReadyReplicas == replicas })
}

// Job creates one in the test's pool, and returns it once its one pod is ready. The pod runs until it is stopped
// or [Cluster.Finish] ends it. As Kubernetes recommends, an eviction does not count as a failure, and is retried.
func (c *Cluster) Job(opts ...PodOption) *batchv1.Job {
	c.t.Helper()
	job := Create(c, c.NewJob(opts...))
	c.AwaitReadyPods(job, 1)
	return Get(c, job)
}

// NewJob returns what [Cluster.Job] would create.
func (c *Cluster) NewJob(opts ...PodOption) *batchv1.Job {
	pod := apply(c.basePod("job"), opts)
	pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	retryDisruptions := batchv1.PodFailurePolicyRule{
		Action:          batchv1.PodFailurePolicyActionIgnore,
		OnPodConditions: []batchv1.PodFailurePolicyOnPodConditionsPattern{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue}},
	}
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Name, Name: pod.Name},
		Spec: batchv1.JobSpec{
			Template:         templateOf(pod),
			PodFailurePolicy: &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{retryDisruptions}},
		},
	}
}

// ReplicaPod is [Cluster.Pod] for a pod that is replaced, on any node of the pool. It returns the pod once it is
// ready. A scale-down waits for a replacement, so use this for a pod that one will evict.
func (c *Cluster) ReplicaPod(node string, opts ...PodOption) *corev1.Pod {
	c.t.Helper()
	pod := apply(c.basePod("replica"), opts)
	pod.Spec.NodeName = node
	set := Create(c, &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Name, Name: pod.Name},
		Spec:       appsv1.ReplicaSetSpec{Selector: selectorOf(pod), Template: templateOf(pod)},
	})
	pod = c.AwaitReadyPods(set, 1)[0]
	// A ReplicaSet keeps its pods when its template changes.
	set = Edit(c, set, func(s *appsv1.ReplicaSet) { s.Spec.Template.Spec.NodeName = "" })
	AwaitState(c, set, "uses its new template", func(s *appsv1.ReplicaSet) bool { return s.Status.ObservedGeneration >= set.Generation })
	return pod
}

// DaemonSet creates one in the test's pool, and returns it once it is ready on the nodes that are there.
func (c *Cluster) DaemonSet(opts ...PodOption) *appsv1.DaemonSet {
	c.t.Helper()
	pod := apply(c.basePod("daemon"), opts)
	daemons := Create(c, &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Name, Name: pod.Name},
		Spec:       appsv1.DaemonSetSpec{Selector: selectorOf(pod), Template: templateOf(pod)},
	})
	return AwaitState(c, daemons, "is ready on every node", func(d *appsv1.DaemonSet) bool {
		return d.Status.NumberReady > 0 && d.Status.NumberReady == d.Status.DesiredNumberScheduled
	})
}

// BudgetOption edits a disruption budget.
type BudgetOption = func(*policyv1.PodDisruptionBudget)

// MinAvailable sets how many pods a budget keeps.
func MinAvailable(pods int32) BudgetOption {
	return func(b *policyv1.PodDisruptionBudget) { b.Spec.MinAvailable = new(intstr.FromInt32(pods)) }
}

// MaxUnavailable sets how many pods a budget allows to be down. It needs a workload with a replica count.
func MaxUnavailable(pods int32) BudgetOption {
	return func(b *policyv1.PodDisruptionBudget) { b.Spec.MaxUnavailable = new(intstr.FromInt32(pods)) }
}

// Budget covers a pod or a workload with a disruption budget of the same name, and returns it once its status
// counts pods.
func (c *Cluster) Budget(covered client.Object, opts ...BudgetOption) *policyv1.PodDisruptionBudget {
	c.t.Helper()
	budget := Create(c, apply(&policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Name, Name: covered.GetName()},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: selectorOf(covered)},
	}, opts))
	return AwaitState(c, budget, "counts its pods", func(b *policyv1.PodDisruptionBudget) bool {
		return b.Status.ObservedGeneration == b.Generation && b.Status.ExpectedPods > 0
	})
}

func selectorOf(obj client.Object) *metav1.LabelSelector {
	app := obj.GetName()
	if pod, ok := obj.(*corev1.Pod); ok && pod.GenerateName != "" {
		app = pod.Labels[appLabel]
	}
	return &metav1.LabelSelector{MatchLabels: map[string]string{appLabel: app}}
}

func templateOf(pod *corev1.Pod) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels, Annotations: pod.Annotations, Finalizers: pod.Finalizers},
		Spec:       pod.Spec,
	}
}
