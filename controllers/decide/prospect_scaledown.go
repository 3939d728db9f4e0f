package decide

import (
	"cmp"
	"time"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/internal/limiter"
	"github.com/sundown-dev/sundown/controllers/room"
	"github.com/sundown-dev/sundown/drain"
)

// Prospect is what stands between an underutilized node and a scale-down, but for its idle clock.
type Prospect struct {
	// Blockers keep the node, and Delays end by themselves.
	Blockers, Delays []drain.Blocker
	// Question is set if the answer depends on other nodes, and the View has no Room.
	Question *room.Question
}

// ScaleDown needs a View with its Snapshot, Workloads and LocalData. Without its Health, the brake is taken from the policy's status.
func ScaleDown(now time.Time, view View) Prospect {
	state, err := v1alpha1.ReadState(view.Node)
	if err != nil {
		return Prospect{Blockers: []drain.Blocker{drain.BlockOnRecord(err)}}
	}
	view.Health = cmp.Or(view.Health, new(limiter.HealthUnder(now, view.Policy.Status.Brake)))
	r := runner{in: input{View: view, now: now, draft: draft{next: view.Node.DeepCopy(), state: state}}}
	r.run(waitIfRecordsDiscarded, waitUntilEligible, waitUntilDispensable)
	prospect := Prospect{Blockers: drain.SortBlockers(r.sum.blockers), Delays: all(waitForBrake(r.in), waitForClocks(r.in)).blockers}
	if r.sum.need == NeedRoom {
		prospect.Question = &r.sum.question
	}
	return prospect
}
