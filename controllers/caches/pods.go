package caches

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"

	"github.com/sundown-dev/sundown/drain"
)

// templates is about how many workloads a large cluster has. More only share less.
const templates = 4096

// podTrimmer keeps of a pod only what Sundown reads. Pods are most of the
// controller's memory, and what is left of a workload's replicas is the same, so they share it.
type podTrimmer struct{ seen *lru.Cache }

func newPodTrimmer() podTrimmer { return podTrimmer{seen: lru.New(templates)} }

func (t podTrimmer) trim(pod *corev1.Pod) {
	status := corev1.PodStatus{
		Phase: pod.Status.Phase, StartTime: pod.Status.StartTime, Resources: pod.Status.Resources, AllocatedResources: pod.Status.AllocatedResources,
		NodeAllocatableResourceClaimStatuses: pod.Status.NodeAllocatableResourceClaimStatuses, NominatedNodeName: pod.Status.NominatedNodeName,
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady || c.Type == corev1.PodScheduled || c.Type == corev1.PodResizePending {
			kept := corev1.PodCondition{Type: c.Type, Status: c.Status, Reason: c.Reason, LastTransitionTime: c.LastTransitionTime}
			// A drain that waits for this pod quotes the scheduler.
			if c.Type == corev1.PodScheduled && pod.Spec.NodeName == "" {
				kept.Message = c.Message
			}
			status.Conditions = append(status.Conditions, kept)
		}
	}
	if resizing(pod) {
		status.ContainerStatuses, status.InitContainerStatuses = trimStatuses(pod.Status.ContainerStatuses), trimStatuses(pod.Status.InitContainerStatuses)
	}

	shared := t.share(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Labels: pod.Labels, Annotations: drain.Markers(pod), OwnerReferences: pod.OwnerReferences},
		Spec:       trimSpec(&pod.Spec),
	})
	meta, node := shared.ObjectMeta, pod.Spec.NodeName
	meta.Name, meta.UID, meta.ResourceVersion, meta.CreationTimestamp = pod.Name, pod.UID, pod.ResourceVersion, pod.CreationTimestamp
	meta.DeletionTimestamp, meta.DeletionGracePeriodSeconds, meta.Finalizers = pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds, pod.Finalizers
	pod.ObjectMeta, pod.Spec, pod.Status = meta, shared.Spec, status
	pod.Spec.NodeName = node
}

// share returns an earlier template that is the same, if there is one.
func (t podTrimmer) share(template *corev1.Pod) *corev1.Pod {
	key, err := template.Marshal()
	if err != nil {
		return template
	}
	found, _ := t.seen.Get(string(key))
	if earlier, ok := found.(*corev1.Pod); ok {
		return earlier
	}
	t.seen.Add(string(key), template)
	return template
}

func trimSpec(spec *corev1.PodSpec) corev1.PodSpec {
	return corev1.PodSpec{
		Containers: trimContainers(spec.Containers), InitContainers: trimContainers(spec.InitContainers), Volumes: trimVolumes(spec.Volumes),
		Resources: spec.Resources, Overhead: spec.Overhead, ResourceClaims: spec.ResourceClaims,
		NodeSelector: spec.NodeSelector, Affinity: spec.Affinity, Tolerations: spec.Tolerations, TopologySpreadConstraints: spec.TopologySpreadConstraints,
		SchedulerName: spec.SchedulerName, SchedulingGates: spec.SchedulingGates, Priority: spec.Priority, PreemptionPolicy: spec.PreemptionPolicy,
		ServiceAccountName: spec.ServiceAccountName, TerminationGracePeriodSeconds: spec.TerminationGracePeriodSeconds,
	}
}

func trimContainers(containers []corev1.Container) []corev1.Container {
	var trimmed []corev1.Container
	for i := range containers {
		c := &containers[i]
		trimmed = append(trimmed, corev1.Container{
			Name: c.Name, RestartPolicy: c.RestartPolicy, Resources: corev1.ResourceRequirements{Requests: c.Resources.Requests},
			Ports: slices.DeleteFunc(slices.Clone(c.Ports), func(p corev1.ContainerPort) bool { return p.HostPort == 0 }),
		})
	}
	return trimmed
}

// trimVolumes drops those that the kubelet makes anew wherever the pod goes.
func trimVolumes(volumes []corev1.Volume) []corev1.Volume {
	return slices.DeleteFunc(slices.Clone(volumes), func(v corev1.Volume) bool {
		return v.Projected != nil || v.ConfigMap != nil || v.Secret != nil || v.DownwardAPI != nil
	})
}

// resizing reports whether a container has other resources than its spec asks for. Only then does its status count.
func resizing(pod *corev1.Pod) bool {
	if slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodResizePending }) {
		return true
	}
	differs := func(containers []corev1.Container, statuses []corev1.ContainerStatus) bool {
		return slices.ContainsFunc(statuses, func(s corev1.ContainerStatus) bool {
			i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == s.Name })
			other := func(have corev1.ResourceList) bool {
				return len(have) > 0 && !equality.Semantic.DeepEqual(have, containers[i].Resources.Requests)
			}
			return i >= 0 && (other(s.AllocatedResources) || (s.Resources != nil && other(s.Resources.Requests)))
		})
	}
	return differs(pod.Spec.Containers, pod.Status.ContainerStatuses) || differs(pod.Spec.InitContainers, pod.Status.InitContainerStatuses)
}

func trimStatuses(statuses []corev1.ContainerStatus) []corev1.ContainerStatus {
	var trimmed []corev1.ContainerStatus
	for i := range statuses {
		trimmed = append(trimmed, corev1.ContainerStatus{Name: statuses[i].Name, Resources: statuses[i].Resources, AllocatedResources: statuses[i].AllocatedResources})
	}
	return trimmed
}
