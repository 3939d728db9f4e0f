package promises

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// cachesTrailBy is how long Sundown may take to see that a pod is no longer Ready.
const cachesTrailBy = 2 * time.Second

// displacement is an eviction that a scale-down made.
type displacement struct {
	// pod is as it was just before the revision at which it started to terminate.
	pod      *corev1.Pod
	revision uint64
	removal  string
	// workloads are the pod's controller and, if that has one, its Deployment.
	workloads []workload
}

// displacements returns the node's, oldest first.
func (s *nodeChecker) displacements(record Record) (found []displacement) {
	evicted := s.evictedPods()
	for _, history := range byUID(s.pods) {
		i := slices.IndexFunc(history, func(state State[*corev1.Pod]) bool { return state.Gone || state.Object.DeletionTimestamp != nil })
		if i < 1 {
			continue
		}
		pod, revision := history[i-1].Object, history[i].Revision
		node, exists := s.History.at(revision)
		if !evicted[pod.UID] || pod.Spec.NodeName != s.Name || isDaemon(pod) || !isActive(pod) || !exists || !isScaleDown(node) {
			continue
		}
		if workloads := workloadsOf(record, pod); len(workloads) > 0 {
			found = append(found, displacement{pod: pod, revision: revision, removal: stateOf(node).Removal.ID(), workloads: workloads})
		}
	}
	slices.SortFunc(found, func(a, b displacement) int { return cmp.Compare(a.revision, b.revision) })
	return found
}

func (s *nodeChecker) evictedPods() map[types.UID]bool {
	evicted := map[types.UID]bool{}
	for _, r := range s.requests {
		var eviction policyv1.Eviction
		if r.Subresource != "eviction" || !tookEffect(r) || json.Unmarshal(r.Body, &eviction) != nil {
			continue
		}
		// An eviction without a UID breaks another promise.
		if options := eviction.DeleteOptions; options != nil && options.Preconditions != nil && options.Preconditions.UID != nil {
			evicted[*options.Preconditions.UID] = true
		}
	}
	return evicted
}

// isScaleDown includes a trigger that shrinks.
func isScaleDown(node *corev1.Node) bool {
	removal := stateOf(node).Removal
	return node.Labels[v1alpha1.LabelReason] == string(v1alpha1.ReasonUnderutilized) || (removal != nil && removal.Shrinks)
}

// checkOneStaysReady finds an eviction of the last Ready pod of a workload with several replicas. A Job has no
// replicas, and the record does not show how many an owner of another kind wants.
func (s *nodeChecker) checkOneStaysReady(displaced []displacement) {
	for _, d := range displaced {
		w := d.workloads[len(d.workloads)-1]
		if len(w.history) == 0 || w.Kind == "Job" {
			continue
		}
		if replicas := w.wanted(d.revision); replicas > 1 && isReady(d.pod) && w.count(d.revision, isReady) == 0 {
			s.violation(Rescheduling, "a scale-down evicted pod %s, which left %s with none of its %d replicas Ready", nameOf(d.pod), w, replicas)
		}
	}
}

// checkRescheduled judges the commit of a scale-down by the workloads that it displaced.
func (s *nodeChecker) checkRescheduled(w write, displaced []displacement) {
	// A commit that comes with terminated is for a machine that went by itself.
	if v1alpha1.Committed(w.before) || !v1alpha1.Committed(w.after) || w.to.Phase == v1alpha1.PhaseTerminated ||
		!isScaleDown(w.after) || w.index+1 == len(s.History) {
		return
	}
	removal := w.to.Removal.ID()
	began := slices.IndexFunc(s.History, func(state State[*corev1.Node]) bool { return stateOf(state.Object).Removal.ID() == removal })
	if began < 0 {
		return
	}
	byWorkload := map[types.UID][]displacement{}
	var order []types.UID
	for _, d := range displaced {
		if uid := d.workloads[0].UID; d.removal == removal && d.revision < s.History[w.index+1].Revision {
			if byWorkload[uid] = append(byWorkload[uid], d); len(byWorkload[uid]) == 1 {
				order = append(order, uid)
			}
		}
	}
	for _, uid := range order {
		first, last := byWorkload[uid][0], byWorkload[uid][len(byWorkload[uid])-1]
		m := move{began: s.History[began].Revision, firstEviction: first.revision, lastEviction: last.revision, commit: s.History[w.index+1]}
		// A ReplicaSet that is rolled stops wanting its pods, and a Deployment that is rolled gets them from another.
		if !slices.ContainsFunc(first.workloads, m.recovered) {
			top := first.workloads[len(first.workloads)-1]
			s.violationBy(w, Rescheduling, "committed a scale-down while %s had %d pods Ready, and %d before the eviction of pod %s",
				top, top.count(m.commit.Revision, isReady), m.readyBefore(top), nameOf(first.pod))
		}
	}
}

// move is when one removal began, evicted one workload's pods, and committed.
type move struct {
	began, firstEviction, lastEviction uint64
	commit                             State[*corev1.Node]
}

// readyBefore is the lowest count that Sundown could have recorded.
func (m move) readyBefore(w workload) int {
	before := w.count(m.firstEviction-1, isReady)
	for _, revision := range w.revisions(m.began, m.firstEviction-1) {
		before = min(before, w.count(revision, isReady))
	}
	return before
}

// recovered reports whether the workload got back its Ready pods, or all that it still wanted, and kept them until the
// commit. It is not held against this removal if one was then deleted, as the next node's drain may do.
func (m move) recovered(w workload) bool {
	relapsed := map[types.UID]bool{}
	for _, history := range w.pods {
		atCommit, exists := history.at(m.commit.Revision)
		earlier, existed := history.seenBy(m.commit.Seen.Add(-cachesTrailBy))
		if exists && existed && isActive(atCommit) && !isReady(atCommit) && !isReady(earlier) {
			relapsed[atCommit.UID] = true
		}
	}
	before := m.readyBefore(w)
	return slices.ContainsFunc(w.revisions(m.lastEviction, m.commit.Revision), func(revision uint64) bool {
		wanted := w.wanted(revision)
		if len(w.history) == 0 {
			wanted = w.wanted(m.commit.Revision) // until then, its replacement may be yet to come
		}
		return w.count(revision, func(pod *corev1.Pod) bool { return isReady(pod) && !relapsed[pod.UID] }) >= min(before, wanted)
	})
}
