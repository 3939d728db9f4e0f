package promises

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// workload is one controller of pods, as the record shows it.
type workload struct {
	metav1.OwnerReference
	// history is empty for an owner of a kind that the record does not hold.
	history History[client.Object]
	// pods has one history for each pod that it controlled, by itself or through ReplicaSets.
	pods []History[*corev1.Pod]
}

// workloadsOf returns the pod's controller, and then the Deployment that controls that, if there is one.
func workloadsOf(record Record, pod *corev1.Pod) (chain []workload) {
	for owner := metav1.GetControllerOf(pod); owner != nil; {
		w := newWorkload(record, *owner)
		chain = append(chain, w)
		if len(w.history) == 0 {
			break
		}
		if owner = metav1.GetControllerOf(w.history[0].Object); owner != nil && owner.Kind != "Deployment" {
			break
		}
	}
	return chain
}

func newWorkload(record Record, owner metav1.OwnerReference) workload {
	w := workload{OwnerReference: owner}
	controllers := []types.UID{owner.UID}
	for _, history := range byUID(record.Workloads) {
		if first := history[0].Object; first.GetUID() == owner.UID {
			w.history = history
		} else if isControlledBy(first, owner.UID) {
			controllers = append(controllers, first.GetUID())
		}
	}
	for _, pod := range byUID(record.Pods) {
		if pod.ever(func(p *corev1.Pod) bool { return isControlledBy(p, controllers...) }) {
			w.pods = append(w.pods, pod)
		}
	}
	return w
}

// byUID splits histories where a name passed to another object, as that of a StatefulSet's pod does.
func byUID[T client.Object](histories []History[T]) (split []History[T]) {
	for _, history := range histories {
		start := 0
		for i := range history {
			if i+1 == len(history) || history[i+1].Object.GetUID() != history[i].Object.GetUID() {
				split, start = append(split, history[start:i+1]), i+1
			}
		}
	}
	return split
}

func isControlledBy(obj client.Object, owners ...types.UID) bool {
	owner := metav1.GetControllerOf(obj)
	return owner != nil && slices.Contains(owners, owner.UID)
}

func (w workload) String() string { return w.Kind + " " + w.Name }

// count returns how many of its pods were in such a state at the revision.
func (w workload) count(revision uint64, is func(*corev1.Pod) bool) (count int) {
	for _, history := range w.pods {
		if pod, exists := history.at(revision); exists && is(pod) {
			count++
		}
	}
	return count
}

// wanted returns how many running pods it wanted at the revision. An owner of another kind wants those that it has.
func (w workload) wanted(revision uint64) int {
	if len(w.history) == 0 {
		return w.count(revision, isActive)
	}
	obj, exists := w.history.at(revision)
	if !exists || obj.GetDeletionTimestamp() != nil {
		return 0
	}
	switch o := obj.(type) {
	case *appsv1.Deployment:
		return int(ptr.Deref(o.Spec.Replicas, 1))
	case *appsv1.ReplicaSet:
		return int(ptr.Deref(o.Spec.Replicas, 1))
	case *appsv1.StatefulSet:
		return int(ptr.Deref(o.Spec.Replicas, 1))
	case *batchv1.Job:
		// A Job's status trails its pods.
		succeeded := w.count(revision, func(p *corev1.Pod) bool { return p.Status.Phase == corev1.PodSucceeded })
		return wantedByJob(o, max(succeeded, int(o.Status.Succeeded)))
	default:
		return w.count(revision, isActive)
	}
}

func wantedByJob(job *batchv1.Job, succeeded int) int {
	ends := []batchv1.JobConditionType{batchv1.JobComplete, batchv1.JobSuccessCriteriaMet, batchv1.JobFailed, batchv1.JobFailureTarget}
	ended := slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Status == corev1.ConditionTrue && slices.Contains(ends, c.Type)
	})
	parallelism := int(ptr.Deref(job.Spec.Parallelism, 1))
	switch {
	case ended || ptr.Deref(job.Spec.Suspend, false):
		return 0
	case job.Spec.Completions != nil:
		return max(0, min(parallelism, int(*job.Spec.Completions)-succeeded))
	case succeeded > 0: // with no completions, it starts no pod after the first success
		return 0
	default:
		return parallelism
	}
}

// revisions lists from, and each later revision up to and including to at which it or one of its pods changed.
func (w workload) revisions(from, to uint64) []uint64 {
	revisions := []uint64{from}
	for _, state := range w.history {
		revisions = append(revisions, state.Revision)
	}
	for _, state := range slices.Concat(w.pods...) {
		revisions = append(revisions, state.Revision)
	}
	return slices.DeleteFunc(revisions, func(r uint64) bool { return r < from || r > to })
}

func isActive(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
}

func isReady(pod *corev1.Pod) bool {
	return isActive(pod) && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}
