package promises

import (
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// checkCommit looks at the pods as they were when the commit was stored.
func (s *nodeChecker) checkCommit(w write) {
	if w.to.Removal != nil && w.to.Removal.DrainOnly && v1alpha1.Committed(w.after) {
		s.violationBy(w, Authority, "committed a removal that was only to drain the node")
	}
	// A commit that comes with terminated is for a machine that had gone, which checkEnd verifies.
	if v1alpha1.Committed(w.before) || !v1alpha1.Committed(w.after) || w.to.Phase == v1alpha1.PhaseTerminated {
		return
	}
	if w.from.Removal != nil && v1alpha1.PhaseOf(w.before) == v1alpha1.PhaseInService && w.before.DeletionTimestamp == nil {
		s.violationBy(w, Cancel, "committed a removal that had been cancelled")
	}
	if w.index+1 == len(s.History) || s.History[w.index+1].Gone {
		return
	}
	for _, history := range s.pods {
		pod, exists := history.at(s.History[w.index+1].Revision)
		if exists && pod.Spec.NodeName == s.Name && !mayRemain(pod, w.at.Add(-stuckAfter(w.to))) {
			s.violationBy(w, Order, "committed while pod %s was on the node", nameOf(pod))
		}
	}
}

// checkEmptyAtTerminates trusts no record: it looks at the pods that the provider found when it was called.
func (s *nodeChecker) checkEmptyAtTerminates() {
	// A look at the pods is for one call: it follows the commit and the call before.
	var previous time.Time
	for _, call := range s.Machine.Calls {
		if !call.Terminate {
			continue
		}
		// Once the machine is going, another call takes nothing from a pod.
		if call.Live != nil && call.LivePods != nil && !happenedBy(s.Machine.Accepted, call.At) {
			if commit, _ := v1alpha1.ReadCommit(call.Live); commit != nil && commit.At.After(previous) {
				previous = commit.At
			}
			for i := range call.LivePods.Items {
				pod := &call.LivePods.Items[i]
				if !mayRemain(pod, call.At.Add(-stuckAfter(stateOf(call.Live)))) && !s.arrivedAfterLastList(pod, previous, call.At) {
					s.violation(Order, "the provider was told to terminate the machine while pod %s was on the node", nameOf(pod))
				}
			}
		}
		previous = call.At
	}
}

// arrivedAfterLastList reports whether Sundown listed the node's pods between the two times, and the pod may have come
// only after that. No order of calls could have saved it.
func (s *nodeChecker) arrivedAfterLastList(pod *corev1.Pod, from, to time.Time) bool {
	var looked time.Time
	for _, r := range s.requests {
		if r.Resource == "pods" && r.Verb == "list" && tookEffect(r) && r.Time.After(from) && r.Time.Before(to) {
			looked = r.Time
		}
	}
	return !looked.IsZero() && !slices.ContainsFunc(slices.Concat(s.pods...), func(state State[*corev1.Pod]) bool {
		return state.Object.UID == pod.UID && state.Object.Spec.NodeName == s.Name && state.Seen.Before(looked)
	})
}

func stuckAfter(state v1alpha1.State) time.Duration {
	if state.Settings == nil {
		return v1alpha1.DefaultStuckAfter
	}
	return state.Settings.Drain.StuckAfter.Or(v1alpha1.DefaultStuckAfter)
}

// mayRemain does not ask package drain, whose mistakes it is there to find.
func mayRemain(pod *corev1.Pod, stuckIfDueBy time.Time) bool {
	skipped := func(key string) bool { return v1alpha1.Normalize(pod.Labels[key]) == v1alpha1.DrainSkip }
	stays := isDaemon(pod) || metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey) ||
		skipped(v1alpha1.LabelDrain) || skipped("cluster.x-k8s.io/drain")
	finished := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	stuck := pod.DeletionTimestamp != nil && happenedBy(pod.DeletionTimestamp.Time, stuckIfDueBy)
	return stays || finished || stuck
}

func isDaemon(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOf(pod)
	return (owner != nil && owner.Kind == "DaemonSet") || pod.Annotations["cluster-autoscaler.kubernetes.io/daemonset-pod"] == "true"
}

// checkEnd judges the two writes that let a Node go: the last phase, and the finalizer of a deleted one.
func (s *nodeChecker) checkEnd(w write) {
	if w.from.Phase == v1alpha1.PhaseTerminated {
		return
	}
	if w.before.DeletionTimestamp != nil && v1alpha1.Held(w.before) && !v1alpha1.Held(w.after) {
		s.violationBy(w, Order, "let the deleted Node go before it was terminated")
	}
	if w.to.Phase != v1alpha1.PhaseTerminated {
		return
	}
	switch commit, err := v1alpha1.ReadCommit(w.after); {
	case err != nil || commit == nil:
		s.violationBy(w, Order, "made it terminated without a commit")
	case commit.Provider == v1alpha1.ProviderHTTP && len(s.Machine.Calls) > 0 && !happenedBy(s.Machine.Went, w.at):
		s.violationBy(w, Order, "made it terminated before its machine had gone")
	}
}

func (s *nodeChecker) checkDeletes() {
	for _, r := range s.requests {
		if r.Resource != "nodes" || r.Verb != "delete" || !tookEffect(r) {
			continue
		}
		candidates := s.History
		var options metav1.DeleteOptions
		if json.Unmarshal(r.Body, &options) == nil && options.Preconditions != nil && options.Preconditions.ResourceVersion != nil {
			i := s.indexOf(*options.Preconditions.ResourceVersion)
			if i < 0 {
				continue
			}
			candidates = s.History[i : i+1]
		}
		terminated := func(node *corev1.Node) bool { return stateOf(node).Phase == v1alpha1.PhaseTerminated }
		if !candidates.ever(terminated) && !candidates.endUnseen() {
			s.violation(Order, "Sundown deleted the Node before it was terminated")
		}
	}
}

func (s *nodeChecker) checkTerminates() {
	for _, call := range s.Machine.Calls {
		switch {
		case !call.Terminate:
		case call.Live == nil || call.Live.UID != call.UID:
			if !s.History.ever(v1alpha1.Committed) && !s.History.endUnseen() {
				s.violation(Order, "the provider was told to terminate the machine, and there never was a commit")
			}
		case v1alpha1.Committed(call.Live) || s.commitWasForcedOff():
		case !v1alpha1.PhaseOf(call.Live).Leaving() && s.History.ever(func(n *corev1.Node) bool { return stateOf(n).Removal != nil }):
			s.violation(Cancel, "the provider was told to terminate the machine after a cancel, at version %s", call.Live.ResourceVersion)
		default:
			s.violation(Order, "the provider was told to terminate the machine at version %s, which has no commit", call.Live.ResourceVersion)
		}
	}
}

// commitWasForcedOff reports whether somebody else removed a commit, which cannot stop a call that is on its way.
func (s *nodeChecker) commitWasForcedOff() bool {
	for i := 1; i < len(s.History); i++ {
		if _, ours := s.writeTo(i - 1); !ours && v1alpha1.Committed(s.History[i-1].Object) && !v1alpha1.Committed(s.History[i].Object) {
			return true
		}
	}
	return false
}
