package workload

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
)

// Losses returns a blocker for each pod whose eviction its workload would never make up for.
func Losses(workloads []*Workload) (blockers []drain.Blocker) {
	for _, w := range workloads {
		running := w.running()
		for _, pod := range running {
			var why string
			switch {
			case w.job != nil:
				why = whyEvictionFails(w.job, pod, len(running))
			case w.kind() == jobKind && w.wants == nil:
				why = "Sundown may not read Jobs, and so cannot tell whether it would survive an eviction (apply config/rbac and restart Sundown)"
			}
			if why != "" {
				blockers = append(blockers, blockOnPod(v1alpha1.CauseBarePod, pod, fmt.Sprintf("it belongs to %s: %s; wait for it to finish, or delete the node yourself", w, why)))
			}
		}
	}
	return blockers
}

// Outages returns a blocker for each workload that cannot afford to lose a Ready pod now, or may yet need the node back.
func Outages(workloads []*Workload) (blockers []drain.Blocker) {
	for _, w := range workloads {
		running := w.running()
		switch i := slices.IndexFunc(running, drain.Ready); {
		case len(w.leftShortBy) > 0:
			blockers = append(blockers, block(v1alpha1.CauseRescheduling, w.String(),
				"it has not come back since the scale-down of node "+slices.Min(w.leftShortBy)+" was given up; fix its pods, or delete the node yourself"))
		case i >= 0 && w.refusal != "":
			blockers = append(blockers, block(v1alpha1.CauseRescheduling, w.String(), "it cannot create a pod ("+w.refusal+"); fix that, or delete the node yourself"))
		case i >= 0 && w.isLastReady(running[i], 0):
			blockers = append(blockers, w.blockOnLastReady(running[i]))
		case i >= 0 && w.ordered && w.ready < *w.wants && *w.wants > 1:
			blockers = append(blockers, blockOnPod(v1alpha1.CauseRescheduling, running[i], fmt.Sprintf(
				"%s might not replace it while another of its pods is not Ready; fix that pod, or delete the node yourself", w)))
		}
	}
	return blockers
}

// running are its pods on the node that are not terminating.
func (w *Workload) running() []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(w.Here), func(pod *corev1.Pod) bool { return !live(pod) })
}

// isLastReady reports whether a workload of several replicas would have none Ready without the pod. had is how many
// pods it had before the drain, which stands in for what an unknown owner wants.
func (w *Workload) isLastReady(pod *corev1.Pod, had int) bool {
	replicas := 0
	if w.wants != nil {
		replicas = *w.wants
	} else {
		for i := range w.pods {
			if live(&w.pods[i]) {
				replicas++
			}
		}
		replicas = max(replicas, had)
	}
	return replicas > 1 && w.ready <= 1 && drain.Ready(pod)
}

func (w *Workload) blockOnLastReady(pod *corev1.Pod) drain.Blocker {
	return blockOnPod(v1alpha1.CauseRescheduling, pod, fmt.Sprintf("it is the only Ready pod of %s; fix the others, or delete the node yourself", w))
}

func blockOnPod(cause v1alpha1.Cause, pod *corev1.Pod, why string) drain.Blocker {
	return block(cause, "pod "+pod.Namespace+"/"+pod.Name, why)
}

func block(cause v1alpha1.Cause, object, why string) drain.Blocker {
	blocker := drain.Block(cause, object+": "+why)
	blocker.Object = object
	return blocker
}
