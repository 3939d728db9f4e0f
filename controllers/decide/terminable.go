package decide

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
)

const (
	// checksKeep is how long a passed check is trusted. A node that queued for longer repeats it when its turn comes.
	checksKeep = 10 * time.Second
	// admissionBackoff limits the wait between tries. No event tells when a webhook changes its mind.
	admissionBackoff = time.Minute
)

// examineTerminable runs the preflight, so that whatever would stop the removal later stops it now,
// before anything is disturbed. Only a node that passes asks for a slot.
func (s *step) examineTerminable() {
	if s.lacksSnapshot() {
		return
	}
	s.out.Blockers = slices.Concat(drain.HoldBlockers(s.view.Node, v1alpha1.PreDrain), s.plan(s.view.Snapshot).Successor(), s.noteLocalData(s.view.LocalDataInUse))
	if len(s.out.Blockers) > 0 {
		return
	}

	checks := s.providerChecks()
	if !s.facts.Deleting {
		checks = append(checks, s.deleteCheck(TryDelete))
	}
	if !s.pass(checks) || !s.hasSlot(NeedTurn, s.view.Turn) || !s.mayStart() {
		return
	}
	// A check ages only while the node is blocked. Under a long backlog it would otherwise expire before each look at its answer.
	turnCame := cmp.Or(s.view.UnblockedSince, s.now)
	for _, c := range checks {
		if turnCame.Sub(s.report(c.Call).Answered) > checksKeep {
			s.call(c.Call)
			s.wakeAt(s.now.Add(c.slowAfter))
			s.undecided = true
		}
	}
	if !s.undecided {
		s.facts.PreflightPassed, s.facts.HasSlot = true, s.hasSlot(NeedSlot, s.view.Slot)
	}
}

// deleteCheck exists because another webhook may have refused the very delete that we converted.
func (s *step) deleteCheck(errand Errand) check {
	return check{
		Call: Call{Errand: errand, Stamp: othersMetadata(s.view.Node)}, backoffLimit: admissionBackoff, slowAfter: 2 * time.Second,
		cause:   v1alpha1.CauseAdmission,
		refused: "Sundown may not delete the Node; see to whatever refuses it, or exempt Sundown's service account there: ",
		slow:    "the API server is slow to say whether Sundown may delete the Node; check the webhooks on nodes",
	}
}

// hasSlot reports whether it is the node's turn, by the answer to NeedTurn or to NeedSlot.
func (s *step) hasSlot(need Need, answer *bool) bool {
	node := s.view.Node
	if v1alpha1.ReadSwitch(node.Annotations, v1alpha1.AnnotationUrgent) == v1alpha1.Unreadable {
		s.unreadable(v1alpha1.AnnotationUrgent, "is ignored")
	}
	if v1alpha1.Urgent(node) {
		return true
	}
	// Slots are counted by the stored label, so a node that has just changed policy writes that first.
	if node.Labels[v1alpha1.LabelPolicy] != s.out.Node.Labels[v1alpha1.LabelPolicy] {
		s.undecided = true
		return false
	}
	if s.lacks(need, answer == nil) || *answer {
		return answer != nil
	}
	waysOut := "wait, raise that,"
	if s.view.Policy == nil {
		waysOut = "that policy no longer matches, so wait"
	}
	s.block(v1alpha1.CauseConcurrency, fmt.Sprintf(
		"policy %s has no free slot (maxConcurrent: %s); %s or skip the queue: kubectl annotate node %s %s=true",
		node.Labels[v1alpha1.LabelPolicy], s.settings().MaxConcurrent, waysOut, node.Name, v1alpha1.AnnotationUrgent))
	return false
}

// othersMetadata changes when someone else relabels the node, which is how most protections are lifted.
func othersMetadata(node *corev1.Node) string {
	labels, annotations := maps.Clone(node.Labels), maps.Clone(node.Annotations)
	delete(labels, v1alpha1.LabelBlockedBy)
	delete(annotations, v1alpha1.AnnotationDetail)
	delete(annotations, v1alpha1.AnnotationState)
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, labels, annotations)))
}
