package decide

import (
	"time"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/room"
	"github.com/sundown-dev/sundown/drain"
)

// ScaleDown says what keeps an underutilized node from a scale-down, but for its idle clock. The View must have
// its Snapshot, Workloads and LocalData. If the answer depends on other nodes and the View has no Room, it returns the question.
func ScaleDown(now time.Time, view View) ([]drain.Blocker, *room.Question) {
	state, err := v1alpha1.ReadState(view.Node)
	if err != nil {
		return []drain.Blocker{drain.BlockOnRecord(err)}, nil
	}
	in := input{View: view, now: now, draft: draft{next: view.Node, state: state}}
	o := waitIfRecordsDiscarded(in)
	if o.status == done {
		o = waitUntilSafe(in)
	}
	if o.need == NeedRoom {
		return nil, &o.question
	}
	return drain.SortBlockers(o.blockers), nil
}
