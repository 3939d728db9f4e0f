package workload

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
)

// shortfall is why a workload is not back.
type shortfall struct {
	// why is empty while there is nothing to wait for but the old pod's grace.
	why, fix string
	stall    v1alpha1.Stall
}

// shortfall returns nil if the workload is back. Pods that were created since the drain began count as replacements.
func (w *Workload) shortfall(before v1alpha1.DisplacedWorkload, drainStarted time.Time) *shortfall {
	wants := ptr.Deref(w.wants, math.MaxInt)
	placed, ready := w.count()
	// A creation time is in whole seconds.
	isNew := func(pod *corev1.Pod) bool {
		return !pod.CreationTimestamp.Time.Before(drainStarted.Truncate(time.Second))
	}
	// The count hides a pod with no node during a rollout, a surge or a scale-up. An unknown owner may always have some.
	unplaced := placed < min(before.Placed, wants) ||
		(w.wants != nil && slices.ContainsFunc(w.pods, func(pod corev1.Pod) bool { return isNew(&pod) && live(&pod) && turnedDown(&pod) }))
	if !unplaced && ready >= min(before.Ready, wants) && w.ordinalsAreReady(before.Ordinals) {
		return nil
	}
	var awaited *corev1.Pod
	for i := range w.pods {
		pod := &w.pods[i]
		if drain.Unready(pod) && (isNew(pod) || !unplaced) && (awaited == nil || moreTelling(pod, awaited, isNew) < 0) {
			awaited = pod
		}
	}
	stopping := len(w.Here) > len(w.running())
	if awaited != nil {
		short := &shortfall{}
		short.why, short.fix = drain.DescribeReplacement(awaited)
		short.fix = strings.Replace(short.fix, "wait, ", "wait, or ", 1) // here it is the whole list
		if unplaced && turnedDown(awaited) && (!stopping || !mayWaitForOldPod(awaited)) {
			short.stall = v1alpha1.StallUnschedulable
		}
		if awaited.Spec.NodeName == "" || !unplaced || w.wants == nil || w.ordered {
			return short
		}
	}
	return w.notCreated(before, stopping, unplaced)
}

// readyOrdinals lists those of a StatefulSet's pods on the node that are Ready.
func (w *Workload) readyOrdinals() string {
	var ordinals []string
	for _, pod := range w.running() {
		if w.kind() == statefulSetKind && drain.Ready(pod) {
			ordinals = append(ordinals, strings.TrimPrefix(pod.Name, w.Name+"-"))
		}
	}
	return strings.Join(ordinals, ",")
}

// ordinalsAreReady passes over those that the StatefulSet may no longer want.
func (w *Workload) ordinalsAreReady(ordinals string) bool {
	return !slices.ContainsFunc(strings.Split(ordinals, ","), func(ordinal string) bool {
		n, err := strconv.Atoi(ordinal)
		return err == nil && n < ptr.Deref(w.wants, 0) &&
			!slices.ContainsFunc(w.pods, func(pod corev1.Pod) bool { return pod.Name == w.Name+"-"+ordinal && live(&pod) && drain.Ready(&pod) })
	})
}

// notCreated is the shortfall of a workload that has no pod on its way.
func (w *Workload) notCreated(before v1alpha1.DisplacedWorkload, stopping, unplaced bool) *shortfall {
	short := &shortfall{why: "it has not created a replacement pod", fix: "wait, or check its controller and its Events"}
	switch {
	case before.Unreplaced:
		return nil
	case !unplaced:
		short.why = "it has fewer Ready pods than before"
	case w.refusal != "":
		// A quota counts the old pod until that has gone.
		if short.why, short.fix = "it cannot create a replacement pod ("+w.refusal+")", "fix that"; !stopping {
			short.stall = v1alpha1.StallRefused
		}
	case stopping:
		return &shortfall{}
	case w.kind() == jobKind: // it backs off for up to six minutes
	case w.wants != nil && slices.ContainsFunc(w.pods, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil }):
		// A Recreate rollout, and an ordered StatefulSet, wait for pods on other nodes to stop.
	case w.wants == nil && w.kind() != statefulSetKind:
		short.stall = v1alpha1.StallUnknownOwner
	default:
		short.stall = v1alpha1.StallNotCreated
	}
	return short
}

// moreTelling orders pods that are not Ready by how well they explain a wait.
func moreTelling(a, b *corev1.Pod, isNew func(*corev1.Pod) bool) int {
	rank := func(pod *corev1.Pod) int {
		return slices.Index([]bool{isNew(pod) && turnedDown(pod), isNew(pod) && pod.Spec.NodeName == "", isNew(pod), true}, true)
	}
	return cmp.Or(rank(a)-rank(b), cmp.Compare(a.Name, b.Name))
}

// turnedDown reports whether the scheduler has found no node for the pod, and is not making room by preemption either.
func turnedDown(pod *corev1.Pod) bool {
	return (drain.Unschedulable(pod) && pod.Status.NominatedNodeName == "") || drain.Rebuffed(pod)
}

// mayWaitForOldPod reports whether the pod that it replaces could be what keeps it Pending: by anti-affinity, or
// by holding a volume that only one pod may use. Uncordoning the node would then change nothing.
func mayWaitForOldPod(pod *corev1.Pod) bool {
	a := pod.Spec.Affinity
	return (a != nil && a.PodAntiAffinity != nil && len(a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0) ||
		slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil })
}
