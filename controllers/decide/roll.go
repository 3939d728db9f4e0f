package decide

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/roll"
)

// This file is a node's part in a roll. The limiter counts the replacements that are owed, and package roll finds them.

// recordIsSlow is how long after the cordon a node says that its policy's status has no entry for it.
const recordIsSlow = 2 * time.Second

func (in input) rollRequest() roll.Request { return roll.RequestOf(in.Node, in.state.Removal) }

// noteFailedReplacement makes a write of its own, since the limiter goes by the stored record. It is for a person's delete
// alone: a trigger would go on removing each new node that a bad image has broken.
func noteFailedReplacement(in input) outcome {
	if in.Policy == nil || in.reason().Automatic || in.rollRequest().Exempt || !in.Policy.Status.Roll.Running() {
		return outcome{}
	}
	return in.withPlan(func(plan drain.Plan) outcome {
		if !roll.IsFailedReplacement(in.now, in.Policy, in.Node, plan.Left() > 0) {
			return outcome{}
		}
		return all(outcome{status: unanswered}, edit(func(d *draft) { d.state.Removal.FailedReplacement = true }))
	})
}

// warnOfMissingRollBy is all that shows a mistyped key, which puts every node in one group.
func warnOfMissingRollBy(in input) outcome {
	key := in.settings().RollBy
	if key == "" || metav1.HasLabel(in.Node.ObjectMeta, key) {
		return outcome{}
	}
	return notify(ReasonCaution, "the node has no label "+key+", so rollBy lets it drain together with every other node that has none")
}

// blockedByRoll is the wait of a node that gets no slot in a roll.
func blockedByRoll(in input) outcome {
	policy := in.Node.Labels[v1alpha1.LabelPolicy]
	goOn := fmt.Sprintf("to go on without, set waitForReplacement: false, or: kubectl annotate node %s %s=true", in.Node.Name, v1alpha1.AnnotationUrgent)
	blocker := drain.Block(v1alpha1.CauseReplacement, fmt.Sprintf("%s; wait for one, or add or fix a node of policy %s; %s", in.Wait.Missing, policy, goOn))
	if in.Wait.FarBack {
		blocker = drain.Block(v1alpha1.CauseReplacement, fmt.Sprintf(
			"policy %s removes nodes only as fast as their replacements come, and others go first; kubectl sundown status shows what is missing; %s", policy, goOn))
	}
	if in.Wait.KeptBy != "" {
		blocker.Message += "; " + in.Wait.KeptBy
	}
	return blockedBy(blocker)
}

// waitUntilInRoll keeps the machine until the policy's status has the node, since nothing else will say that it is missing.
func waitUntilInRoll(in input) outcome {
	if in.Policy == nil || !in.rollRequest().Joins(in.settings()) || in.state.Removal.Refused.Retained || roll.Recorded(in.Policy, in.Node, in.state.Removal) {
		return outcome{}
	}
	slowAt := in.state.Removal.DrainStarted.Add(recordIsSlow)
	switch {
	case !in.reached(slowAt):
		return all(outcome{status: unanswered}, in.wakeAt(slowAt))
	case in.urgent():
		return outcome{}
	}
	return blocked(v1alpha1.CauseReplacement, fmt.Sprintf(
		"the status of policy %s does not list the node in its roll yet; apply this release's CRD, and see Sundown's log for what refuses the write; "+
			"to go on without: kubectl annotate node %s %s=true", in.Policy.Name, in.Node.Name, v1alpha1.AnnotationUrgent))
}
