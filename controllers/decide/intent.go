package decide

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// readIntent finds out what people want, from how the label differs from the phase that we recorded.
func (s *step) readIntent() {
	node, label := s.view.Node, v1alpha1.PhaseOf(s.view.Node)
	managed := s.view.Policy != nil
	ours := managed || s.state.Removal != nil || v1alpha1.Held(node) || metav1.HasLabel(node.ObjectMeta, v1alpha1.LabelPolicy)

	s.facts.Deleting = ours && node.DeletionTimestamp != nil
	s.facts.Committed = s.commit != nil
	s.facts.NodeReady = v1alpha1.NodeReady(node)
	irrevocable := s.facts.Deleting || s.facts.Committed || s.state.Phase == v1alpha1.PhaseTerminated

	if removal := s.state.Removal; removal != nil && removal.Automatic && !s.startsOver && (s.facts.Deleting || (s.state.Request != nil && label == s.state.Phase)) {
		s.upgrade()
	}
	if s.state.Removal == nil {
		// A later phase with no record behind it is a request like any other: no step is ever skipped.
		s.facts.Requested = irrevocable || (managed && label.Leaving())
		s.facts.Cancelled = s.state.Phase == v1alpha1.PhaseUnderutilized && label == v1alpha1.PhaseInService
	} else if !irrevocable {
		// A cancel and a new request can both come between two looks at the node.
		askedAgain := s.startsOver || (label == v1alpha1.PhaseTerminable && (s.state.Request != nil || s.state.Phase != label))
		// A kubelet can take its node out of a policy, and must not end a takeover's stop that way.
		s.facts.Cancelled = (!managed && !s.facts.TakenOver) || label == v1alpha1.PhaseInService || askedAgain
		s.facts.Requested = managed && askedAgain
	}
	if s.state.Request != nil && !s.facts.Requested && !s.awaitsDelete() {
		if s.state.Request = nil; s.state.Removal == nil {
			v1alpha1.ClearUrgency(s.out.Node) // it was cancelled before we saw it
		}
	}
}

// deleteArrivesWithin is the API server's limit for a request.
const deleteArrivesWithin = time.Minute

// awaitsDelete reports whether the request is the webhook's note of who is deleting the node, whose
// delete has yet to show. Another webhook may still deny that.
func (s *step) awaitsDelete() bool {
	if s.state.Phase == v1alpha1.PhaseTerminated {
		return s.facts.TakenOver // for the next step to take up
	}
	return s.state.Removal == nil && v1alpha1.Held(s.view.Node) && !s.reached(s.state.Request.At.Add(deleteArrivesWithin))
}

func (s *step) newRequest() v1alpha1.Request {
	return v1alpha1.Request{At: s.stamp(), Machine: v1alpha1.RequestedMachine(s.view.Node)}
}

// begin takes up a request.
func (s *step) begin() {
	request := s.newRequest()
	if s.state.Request != nil {
		request = *s.state.Request
	}
	s.state.Request, s.state.Removal, s.state.Discarded = nil, &v1alpha1.Removal{Request: request}, false
}

// upgrade makes a request of an automatic removal, which carries on from where it is.
func (s *step) upgrade() {
	removal := s.state.Removal
	if s.state.Request != nil {
		removal.By = s.state.Request.By
	}
	removal.Automatic, removal.BlockedSince, s.state.Request = false, time.Time{}, nil
}

// undo ends a removal. A request that came after the cancel stays, for the next step to take up.
func (s *step) undo() {
	removal, annotations := s.state.Removal, s.out.Node.Annotations
	removal.Changed.Undo(s.out.Node)
	// Where Sundown ends a scale-down itself, those annotations were set for some other removal.
	if deadline, set := annotations[v1alpha1.AnnotationDeadline]; !removal.Automatic || v1alpha1.PhaseOf(s.view.Node) == v1alpha1.PhaseInService {
		v1alpha1.ClearUrgency(s.out.Node)
		if set && s.facts.Requested && deadline != removal.Deadline.Value {
			annotations[v1alpha1.AnnotationDeadline] = deadline // it came with the new request
		}
	}
	s.state.Removal = nil
}

// noteDeadline records when the deadline in force was first seen.
func (s *step) noteDeadline() {
	if s.state.Removal.Automatic {
		return
	}
	value, problem := v1alpha1.DeadlineFor(s.view.Node, s.settings().Drain)
	if problem != nil {
		s.notify(ReasonUnreadable, problem.Error())
	}
	switch seen := &s.state.Removal.Deadline; value {
	case seen.Value:
	case "":
		*seen = v1alpha1.SeenDeadline{}
	default:
		*seen = v1alpha1.SeenDeadline{Value: value, Seen: s.stamp()}
	}
}
