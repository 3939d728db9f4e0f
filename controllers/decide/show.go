package decide

import (
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/statemachine"
)

// maxDetailLines keeps the detail readable, and the Node small.
const maxDetailLines = 10

// show makes the node's labels and records say where the step has left it.
func (s *step) show() error {
	node, phase := s.out.Node, s.state.Phase
	if phase == v1alpha1.PhaseInService {
		s.state.Since = time.Time{}
	}
	if phase != v1alpha1.PhaseUnderutilized {
		s.state.EmptySince = time.Time{}
	}
	if s.underutilized() == nil {
		s.state.RestUntil = time.Time{}
	}
	s.showMembership()
	v1alpha1.SetWaiting(node, phase == v1alpha1.PhaseTerminable)
	if !phase.Disruptive() && phase != v1alpha1.PhaseTerminated {
		v1alpha1.SetSealed(node, false)
	}

	if t := s.out.Transition; t != nil && t.Event == statemachine.Cancel && s.facts.Requested {
		phase = v1alpha1.PhaseTerminable
	} else {
		delete(node.Labels, v1alpha1.LabelMachine)
	}
	s.setLabel(v1alpha1.LabelPhase, string(phase))
	if !s.undecided {
		s.showBlockers()
	}
	err := errors.Join(v1alpha1.WriteState(node, s.state), v1alpha1.WriteCommit(node, s.commit))
	s.fitDetail()
	return err
}

// OnlyBlocked returns the node with nothing changed but that it shows the blocker. It is for a
// Decision that cannot be stored.
func OnlyBlocked(node *corev1.Node, blocker drain.Blocker) *corev1.Node {
	s := &step{out: Decision{Node: node.DeepCopy(), Blockers: []drain.Blocker{blocker}}}
	s.showBlockers()
	s.fitDetail()
	return s.out.Node
}

// fitDetail drops a detail that the annotations have no room for. The Events say the same.
func (s *step) fitDetail() {
	if apivalidation.ValidateAnnotationsSize(s.out.Node.Annotations) != nil {
		delete(s.out.Node.Annotations, v1alpha1.AnnotationDetail)
	}
}

func (s *step) showBlockers() {
	s.out.Blockers = drain.SortBlockers(s.out.Blockers)
	if len(s.out.Blockers) == 0 {
		s.setLabel(v1alpha1.LabelBlockedBy, "")
		delete(s.out.Node.Annotations, v1alpha1.AnnotationDetail)
		return
	}
	var lines []string
	for i, blocker := range s.out.Blockers {
		if i == maxDetailLines {
			lines = append(lines, fmt.Sprintf("and %d more", len(s.out.Blockers)-i))
			break
		}
		lines = append(lines, blocker.Message)
	}
	// Whoever waits here may be counting on such a value.
	for _, notice := range s.out.Notices {
		if notice.Reason == ReasonUnreadable {
			lines = append(lines, notice.Message)
		}
	}
	s.setLabel(v1alpha1.LabelBlockedBy, string(s.out.Blockers[0].Cause))
	metav1.SetMetaDataAnnotation(&s.out.Node.ObjectMeta, v1alpha1.AnnotationDetail, strings.Join(lines, "\n"))
}

// setLabel removes the label if the value is empty.
func (s *step) setLabel(key, value string) {
	if value == "" {
		delete(s.out.Node.Labels, key)
	} else {
		metav1.SetMetaDataLabel(&s.out.Node.ObjectMeta, key, value)
	}
}
