package decide

import (
	"fmt"

	"github.com/sundown-dev/sundown/internal/text"
)

// Reason is the reason of a Kubernetes Event.
type Reason string

// The reasons of notices.
const (
	// ReasonCaution says that something will be lost, or is no longer waited for.
	ReasonCaution Reason = "Caution"
	// ReasonUnreadable says that a value on the node was ignored, or read on the safe side.
	ReasonUnreadable Reason = "UnreadableValue"
	// ReasonDeadline says that a deadline has begun to override budgets.
	ReasonDeadline Reason = "DeadlineEnforced"
	// ReasonCordonedAgain follows a kubectl uncordon.
	ReasonCordonedAgain Reason = "CordonedAgain"
)

// Notice is something that people should know, though it blocks nothing. A step repeats it for as long as it is true.
type Notice struct {
	Reason  Reason
	Message string
}

func (s *step) notify(reason Reason, message string) {
	s.out.Notices = append(s.out.Notices, Notice{Reason: reason, Message: text.Line(message)})
}

// unreadable reports a switch on the node that is neither on nor off, and what was made of it.
func (s *step) unreadable(key, outcome string) {
	s.notify(ReasonUnreadable, fmt.Sprintf("annotation %s %s: %.40q is neither true nor false", key, outcome, s.view.Node.Annotations[key]))
}

func (s *step) warn(warnings ...string) {
	for _, warning := range warnings {
		s.notify(ReasonCaution, warning)
	}
}
