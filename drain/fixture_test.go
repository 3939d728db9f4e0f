package drain

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

var noon = time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)

type podOption = func(*corev1.Pod)

// newPod returns a Ready pod of a ReplicaSet, with the default grace of 30 seconds.
func newPod(name string, options ...podOption) corev1.Pod {
	pod := corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID(name)},
		Status:     corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	}
	ownedBy("ReplicaSet")(&pod)
	for _, option := range options {
		option(&pod)
	}
	return pod
}

func ownedBy(kind string) podOption {
	return func(p *corev1.Pod) { p.OwnerReferences = []metav1.OwnerReference{{Kind: kind, Controller: new(true)}} }
}

func labelled(key, value string) podOption {
	return func(p *corev1.Pod) { metav1.SetMetaDataLabel(&p.ObjectMeta, key, value) }
}

func annotated(key, value string) podOption {
	return func(p *corev1.Pod) { metav1.SetMetaDataAnnotation(&p.ObjectMeta, key, value) }
}

func inPhase(phase corev1.PodPhase) podOption { return func(p *corev1.Pod) { p.Status.Phase = phase } }

// deleted began the pod's grace so long before noon.
func deleted(ago time.Duration, grace int64) podOption {
	return func(p *corev1.Pod) {
		p.DeletionTimestamp = &metav1.Time{Time: noon.Add(time.Duration(grace)*time.Second - ago)}
		p.DeletionGracePeriodSeconds = &grace
	}
}

func unready(p *corev1.Pod) { p.Status.Conditions = nil }
func unowned(p *corev1.Pod) { p.OwnerReferences = nil }
func tolerant(p *corev1.Pod) {
	p.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
}
func systemCritical(p *corev1.Pod) { p.Spec.Priority = new(int32(2_000_000_000)) }
func ours(p *corev1.Pod)           { p.Namespace, p.Spec.ServiceAccountName = "sundown-system", "sundown" }

// snapshotOf has one other node, where Sundown could run.
func snapshotOf(pods ...corev1.Pod) *Snapshot {
	ready := corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}}
	return &Snapshot{
		Settings: Settings{Namespace: "sundown-system"}, Pods: pods,
		Node: &corev1.Node{Status: ready}, OtherNodes: []corev1.Node{{Status: ready}},
	}
}
