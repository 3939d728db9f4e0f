package drain

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/text"
)

// kubeletConfirmTimeout is how long a healthy kubelet may take, after a pod's grace, to kill it and report that.
const kubeletConfirmTimeout = 5 * time.Second

func (p *Plan) treatTerminating(pod *Pod) {
	graceEnds := Clock(pod.object.DeletionTimestamp.Time)
	if p.now.Before(p.stuckAt(pod.object)) {
		pod.Treatment, pod.Reason = Terminating, "its grace ends at "+graceEnds
		return
	}
	pod.Treatment, pod.Reason = Stuck, "its grace ended at "+graceEnds
	p.warn(pod, "it is stuck, and is no longer waited for: "+pod.Reason)
}

// stuckAt counts from the deletionTimestamp, which is the end of the pod's grace and not its start.
func (p Plan) stuckAt(pod *corev1.Pod) time.Time {
	// Timestamps are rounded down to a second, and the last second of a grace is still grace.
	return pod.DeletionTimestamp.Add(max(p.snapshot.Settings.StuckAfter.Or(v1alpha1.DefaultStuckAfter), time.Second))
}

// overdueAt is when a terminating pod starts to be reported as a blocker.
func (p Plan) overdueAt(pod *corev1.Pod) time.Time {
	if len(pod.Finalizers) > 0 || !v1alpha1.NodeReady(p.snapshot.Node) {
		return pod.DeletionTimestamp.Time
	}
	return pod.DeletionTimestamp.Add(kubeletConfirmTimeout)
}

// overdue says why a terminating pod is still there, once its grace does not explain that.
func (p Plan) overdue(pod *Pod) []Blocker {
	if p.now.Before(p.overdueAt(pod.object)) {
		return nil
	}
	until := "the wait ends at " + Clock(p.stuckAt(pod.object))
	if finalizers := pod.object.Finalizers; len(finalizers) > 0 {
		return []Blocker{pod.block(v1alpha1.CauseFinalizer,
			fmt.Sprintf("finalizer %s keeps it past its grace; check the controller that owns that finalizer; %s", text.List(finalizers, 3), until))}
	}
	return []Blocker{pod.block(v1alpha1.CauseEviction, "its grace is over, and its kubelet has not reported it stopped; check the kubelet; "+until)}
}
