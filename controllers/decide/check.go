package decide

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"time"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// check is a call that has to succeed before the node goes on.
type check struct {
	Call
	maxBackoff, slowAfter time.Duration
	cause                 v1alpha1.Cause
	// refused goes before the error, and slow stands alone.
	refused, slow string
	passed        outcome
}

// runChecks makes the calls side by side, and blocks the node while one fails or hangs.
func runChecks(in input, checks ...check) (sum outcome) {
	for _, c := range checks {
		result, retry := in.retry(c.Call, c.maxBackoff)
		slowAt, o := result.Out.Add(c.slowAfter), outcome{status: unanswered}
		if result.succeeded() {
			o = c.passed
		}
		if result.Err != nil {
			o, slowAt = blocked(c.cause, c.refused+result.Err.Error()), time.Time{}
		} else if !result.Out.IsZero() && in.reached(slowAt) {
			o = all(o, blocked(c.cause, c.slow))
		}
		sum = all(sum, retry, o, in.wakeAt(slowAt))
	}
	return sum
}

// deleteCheck exists because another webhook may have refused the very delete that we converted. No event tells
// when that webhook changes its mind, so it is tried every minute, and whenever someone else relabels the node.
func (in input) deleteCheck(kind Errand) check {
	labels, annotations := maps.Clone(in.Node.Labels), maps.Clone(in.Node.Annotations)
	delete(labels, v1alpha1.LabelBlockedBy)
	delete(annotations, v1alpha1.AnnotationDetail)
	delete(annotations, v1alpha1.AnnotationState)
	return check{
		Call: Call{Errand: kind, Stamp: fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, labels, annotations)))}, maxBackoff: time.Minute, slowAfter: 2 * time.Second,
		cause:   v1alpha1.CauseAdmission,
		refused: "Sundown may not delete the Node; fix whatever refuses it, or exempt Sundown's service account there: ",
		slow:    "the API server is slow to say whether Sundown may delete the Node; check the webhooks on nodes",
	}
}
