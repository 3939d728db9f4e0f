package decide

import (
	"errors"
	"time"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/statemachine"
)

// Step says what a node needs next.
func Step(now time.Time, view View) (Decision, error) {
	records, err := v1alpha1.ReadRecords(view.Node)
	r := &runner{in: input{View: view, now: now, draft: draft{next: view.Node.DeepCopy(), state: records.State, commit: records.Commit}}}
	r.run(joinPolicy)
	switch {
	case errors.Is(err, v1alpha1.ErrForeignRecord):
		// This is a write of its own, so that nothing is ever decided from what came with those records.
		r.run(discardForeignRecords, waitIfRecordsDiscarded)
	case err != nil:
		// A later release may have written the record, so it stays as it is.
		blockers := []drain.Blocker{drain.BlockOnRecord(err)}
		renderBlockers(r.in.next, blockers, r.sum.notices)
		return Decision{Node: r.in.next, Blockers: blockers, Notices: r.sum.notices}, nil
	case r.run(everyNode...) && (r.in.state.Removal == nil || r.run(everyRemoval...)):
		automatic := r.in.cancelsItself() && r.in.reason().Terminates
		r.run(stepsIn[statemachine.StateOf(r.in.state.Phase, r.in.facts(statemachine.Facts{}))]...)
		if automatic && r.in.state.Removal != nil && r.sum.need == NeedNothing {
			r.run(func(in input) outcome { return giveUpIfBlocked(in, r.sum, r.transition != nil) })
		}
	}
	return r.decision()
}

// runner is the one place where outcomes take effect.
type runner struct {
	in  input
	sum outcome
	// transition is the change of phase, once there is one.
	transition *statemachine.Transition
	err        error
}

// run goes down the steps until one is unfinished or the phase changes. It reports whether it reached the end.
func (r *runner) run(steps ...step) bool {
	for _, step := range steps {
		o := step(r.in)
		for _, change := range o.edits {
			change(&r.in.draft)
		}
		r.sum = all(r.sum, o)
		if o.need != NeedNothing || (o.proposal != nil && !r.submit(o.proposal)) || o.status != done {
			return false
		}
	}
	return true
}

// submit puts a proposal to the state machine, and reports whether the run may go on.
func (r *runner) submit(p *proposal) bool {
	t, err := statemachine.Fire(r.in.state.Phase, p.event, r.in.facts(p.facts))
	if r.err = errors.Join(r.err, err); t == nil {
		return err == nil
	}
	if t.From != t.To {
		// What the old phase was waiting for, or about to do, ends with it.
		r.transition, r.sum = t, outcome{wakeAt: r.sum.wakeAt, notices: r.sum.notices}
		r.in.state.Phase, r.in.state.Since = t.To, r.in.timestamp()
	}
	return r.run(p.steps...) && r.transition == nil
}

func (r *runner) decision() (Decision, error) {
	o := r.sum
	if o.need != NeedNothing || r.err != nil {
		return Decision{Need: o.need, Settings: r.in.settings(), Question: o.question}, r.err
	}
	if len(o.blockers) == 0 && !o.keepsBlockers() {
		o.blockers = o.otherwise
	}
	o.blockers = drain.SortBlockers(o.blockers)
	if err := render(r.in, o); err != nil {
		return Decision{}, err
	}
	return Decision{
		Node: r.in.next, Transition: r.transition, Marked: r.in.marked, Headline: o.event, Blockers: o.blockers, Unanswered: o.keepsBlockers(),
		Notices: o.notices, Moves: o.moves, Running: o.running, Placeholders: o.placeholders, Calls: o.calls, WakeAt: o.wakeAt,
	}, nil
}
