package decide

import (
	"cmp"
	"time"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/room"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/placeholder"
	"github.com/sundown-dev/sundown/internal/text"
	"github.com/sundown-dev/sundown/statemachine"
)

// step looks at the input and says what it wants. It changes nothing itself.
type step func(input) outcome

// outcome is a step's result. The zero value means done, with nothing wanted.
type outcome struct {
	status   status
	blockers []drain.Blocker
	// otherwise are shown only if no step is blocked.
	otherwise []drain.Blocker
	wakeAt    time.Time
	proposal  *proposal
	// need voids the rest: the step runs again once the View has the answer.
	need     Need
	question room.Question

	edits   []func(*draft)
	event   Notice
	notices []Notice
	calls   []Call
	moves   []drain.Move
	// running are the moves of earlier decisions that are to go on.
	running      []drain.Target
	placeholders *placeholder.Wanted
}

type status int

const (
	// done lets the next step run.
	done status = iota
	// waiting ends the run, and the node shows the blockers.
	waiting
	// unanswered is waiting for the moment that a call takes. With no new blocker, the node keeps those that it shows.
	unanswered
)

// proposal is a transition for the state machine to accept or refuse. The steps run only if it accepts, and share its write.
type proposal struct {
	event statemachine.Event
	facts statemachine.Facts
	steps []step
}

// all merges outcomes. It is done only if each of them is.
func all(outcomes ...outcome) (sum outcome) {
	for _, o := range outcomes {
		sum.status, sum.wakeAt = max(sum.status, o.status), drain.Earliest(sum.wakeAt, o.wakeAt)
		sum.proposal, sum.event = cmp.Or(sum.proposal, o.proposal), cmp.Or(sum.event, o.event)
		sum.need, sum.question = cmp.Or(sum.need, o.need), cmp.Or(sum.question, o.question)
		sum.placeholders, sum.otherwise = cmp.Or(sum.placeholders, o.placeholders), append(sum.otherwise, o.otherwise...)
		sum.blockers, sum.notices = append(sum.blockers, o.blockers...), append(sum.notices, o.notices...)
		sum.edits, sum.calls = append(sum.edits, o.edits...), append(sum.calls, o.calls...)
		sum.moves, sum.running = append(sum.moves, o.moves...), append(sum.running, o.running...)
	}
	return sum
}

// blockedBy is done if there is no blocker.
func blockedBy(blockers ...drain.Blocker) outcome {
	if len(blockers) == 0 {
		return outcome{}
	}
	return outcome{status: waiting, blockers: blockers}
}

func blocked(cause v1alpha1.Cause, message string) outcome {
	return blockedBy(drain.Block(cause, message))
}

// blockedUntil is done once the time has come.
func (in input) blockedUntil(t time.Time, cause v1alpha1.Cause, message string) outcome {
	if in.reached(t) {
		return outcome{}
	}
	return all(blocked(cause, message), in.wakeAt(t))
}

// wakeAt asks for another look at that time, unless it has passed.
func (in input) wakeAt(t time.Time) outcome {
	if in.reached(t) {
		return outcome{}
	}
	return outcome{wakeAt: t}
}

func wait() outcome                    { return outcome{status: waiting} }
func need(n Need) outcome              { return outcome{status: waiting, need: n} }
func edit(change func(*draft)) outcome { return outcome{edits: []func(*draft){change}} }

// editStep is an edit that is made only if its proposal is accepted.
func editStep(change func(*draft)) step { return func(input) outcome { return edit(change) } }

func propose(event statemachine.Event, facts statemachine.Facts, steps ...step) outcome {
	return outcome{proposal: &proposal{event, facts, steps}}
}

// emit returns a step that describes a change of phase in an Event.
func emit(reason Reason, message string) step {
	return func(input) outcome { return outcome{event: Notice{reason, text.Line(message)}} }
}

func notify(reason Reason, messages ...string) (o outcome) {
	for _, message := range messages {
		o.notices = append(o.notices, Notice{reason, text.Line(message)})
	}
	return o
}
