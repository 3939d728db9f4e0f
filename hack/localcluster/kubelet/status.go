package kubelet

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// reasonDead marks the Ready conditions that are ours to undo.
const reasonDead = "SimulatedKubeletDead"

// podWith returns a copy of the pod whose status reports the state.
func podWith(pod *corev1.Pod, s state, now metav1.Time) *corev1.Pod {
	pod = pod.DeepCopy()
	status := &pod.Status
	status.Phase = s.phase
	if status.StartTime == nil {
		status.StartTime = &now
	}
	setCondition(status, corev1.PodInitialized, true, now)
	setCondition(status, corev1.ContainersReady, s.ready, now)
	setCondition(status, corev1.PodReady, s.ready, now)

	status.InitContainerStatuses, status.ContainerStatuses = nil, nil
	for _, container := range pod.Spec.InitContainers {
		own := state{phase: corev1.PodSucceeded, ready: true}
		if policy := container.RestartPolicy; policy != nil && *policy == corev1.ContainerRestartPolicyAlways {
			own = s // a sidecar lives as long as the pod
		}
		status.InitContainerStatuses = append(status.InitContainerStatuses, containerStatus(container, own, *status.StartTime, now))
	}
	for _, container := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, containerStatus(container, s, *status.StartTime, now))
	}
	return pod
}

func containerStatus(container corev1.Container, s state, started, now metav1.Time) corev1.ContainerStatus {
	status := corev1.ContainerStatus{Name: container.Name, Image: container.Image, Ready: s.ready, Started: new(!finished(s.phase))}
	switch s.phase {
	case corev1.PodSucceeded:
		status.State.Terminated = &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: started, FinishedAt: now}
	case corev1.PodFailed:
		status.State.Terminated = &corev1.ContainerStateTerminated{Reason: "Error", ExitCode: 1, StartedAt: started, FinishedAt: now}
	default:
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: started}
	}
	return status
}

func setCondition(status *corev1.PodStatus, kind corev1.PodConditionType, holds bool, now metav1.Time) {
	condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, LastTransitionTime: now}
	if holds {
		condition.Status = corev1.ConditionTrue
	}
	switch i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); {
	case i < 0:
		status.Conditions = append(status.Conditions, condition)
	case status.Conditions[i].Status != condition.Status:
		status.Conditions[i] = condition
	}
}

// nodeUpdate returns a copy of the node whose Ready condition follows the Dead
// annotation, or nil if it does already. A condition that a test set is left alone.
func nodeUpdate(node *corev1.Node, now metav1.Time) *corev1.Node {
	i := slices.IndexFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady })
	if i < 0 || dead(node) == (node.Status.Conditions[i].Reason == reasonDead) {
		return nil
	}
	ready := corev1.NodeCondition{
		Type:               corev1.NodeReady,
		Status:             corev1.ConditionTrue,
		Reason:             "KubeletReady",
		LastHeartbeatTime:  now,
		LastTransitionTime: now,
	}
	if dead(node) {
		ready.Status, ready.Reason = corev1.ConditionUnknown, reasonDead
	}
	node = node.DeepCopy()
	node.Status.Conditions[i] = ready
	return node
}
