package fit

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/sundown-dev/sundown/drain"
)

// shape is all that the scheduler looks at in a pod. The replicas of a workload share one, and it never changes.
type shape struct {
	namespace string
	labels    map[string]string
	// labelled has the same labels, in a form that is quick to index.
	labelled []label
	requests Amounts
	// requested are the names in requests, sorted.
	requested []corev1.ResourceName
	ports     []corev1.ContainerPort

	// selects is its node selector and node affinity, and tolerates its tolerations.
	selects, tolerates *nodeRule
	tolerations        []corev1.Toleration
	volumes            []*nodeRule
	repels, attracts   []*term
	spreads            []*spreadRule

	// stays is set if it ends with its node.
	stays bool
	// A pod that preempts may take the room of one that is expendable.
	preempts, expendable bool
	// unknown says what about it cannot be evaluated, if anything.
	unknown string
}

// shapeOf returns the pod's shape, which is an earlier pod's if they are alike.
func (x *Index) shapeOf(pod *corev1.Pod, storage Storage) *shape {
	volumes, stays := volumesOf(pod, storage), drain.Stays(pod)
	// Only a negative priority marks a pod as filler. A scale-down must not get an ordinary workload preempted.
	priority := ptr.Deref(pod.Spec.Priority, 0)
	expendable := priority < 0 && !stays && !drain.Protected(pod)
	encoded, err := scheduledPart(pod).Marshal()
	key := string(fmt.Append(encoded, stays, expendable, volumes.id))
	if s := x.shapes[key]; s != nil && err == nil {
		return s
	}

	s := &shape{
		namespace: pod.Namespace, labels: pod.Labels, requests: RequestsOf(pod), ports: hostPortsOf(pod),
		selects: selectorRule(pod), tolerates: tolerationRule(pod.Spec.Tolerations), tolerations: pod.Spec.Tolerations,
		volumes: volumes.rules(), repels: antiAffinityOf(pod), attracts: affinityOf(pod),
		stays: stays, expendable: expendable, unknown: volumes.unknown,
		preempts: priority >= 0 && ptr.Deref(pod.Spec.PreemptionPolicy, "") != corev1.PreemptNever,
	}
	s.requests.Add(volumes.attachments, 1)
	s.requested = s.requests.Names()
	for key, value := range pod.Labels {
		s.labelled = append(s.labelled, labelOf(key, value))
	}
	s.spreads, err = spreadRulesOf(pod)
	switch name := pod.Spec.SchedulerName; {
	case name != "" && name != corev1.DefaultSchedulerName:
		s.unknown = fmt.Sprintf("it is placed by scheduler %q, whose rules are not known", name)
	case len(pod.Spec.ResourceClaims) > 0:
		s.unknown = "it has resource claims, which cannot be evaluated"
	case err != nil:
		s.unknown = "the selector of its topology spread constraint is not valid"
	}
	x.shapes[key] = s
	return s
}

// scheduledPart has every field that a shape is made from, but for the volumes.
func scheduledPart(pod *corev1.Pod) *corev1.Pod {
	containers := func(all []corev1.Container) []corev1.Container {
		kept := make([]corev1.Container, len(all))
		for i := range all {
			c := &all[i]
			kept[i] = corev1.Container{Name: c.Name, Resources: c.Resources, Ports: c.Ports, RestartPolicy: c.RestartPolicy}
		}
		return kept
	}
	statuses := func(all []corev1.ContainerStatus) []corev1.ContainerStatus {
		kept := make([]corev1.ContainerStatus, len(all))
		for i := range all {
			kept[i] = corev1.ContainerStatus{Name: all[i].Name, Resources: all[i].Resources, AllocatedResources: all[i].AllocatedResources}
		}
		return kept
	}
	spec, status := &pod.Spec, &pod.Status
	part := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Labels: pod.Labels},
		Spec: corev1.PodSpec{
			Containers: containers(spec.Containers), InitContainers: containers(spec.InitContainers),
			Resources: spec.Resources, Overhead: spec.Overhead, ResourceClaims: spec.ResourceClaims,
			NodeSelector: spec.NodeSelector, Affinity: spec.Affinity, Tolerations: spec.Tolerations, TopologySpreadConstraints: spec.TopologySpreadConstraints,
			SchedulerName: spec.SchedulerName, Priority: spec.Priority, PreemptionPolicy: spec.PreemptionPolicy,
		},
		Status: corev1.PodStatus{
			ContainerStatuses: statuses(status.ContainerStatuses), InitContainerStatuses: statuses(status.InitContainerStatuses),
			Resources: status.Resources, AllocatedResources: status.AllocatedResources, NodeAllocatableResourceClaimStatuses: status.NodeAllocatableResourceClaimStatuses,
		},
	}
	if i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodResizePending }); i >= 0 {
		part.Status.Reason = status.Conditions[i].Reason
	}
	return part
}
