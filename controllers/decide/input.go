package decide

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/reasons"
	"github.com/sundown-dev/sundown/statemachine"
)

// input is all that a step may read: the View, and the draft as earlier steps have left it.
type input struct {
	View
	draft
	now time.Time
}

// draft is the node that will be written, and its records. Only an outcome's edits change it.
type draft struct {
	next   *corev1.Node
	state  v1alpha1.State
	commit *v1alpha1.Commit
	// marked is set if an idle clock starts, and requestedAgain if a new request waits behind a cancel.
	marked, requestedAgain bool
	// chosen is set if an underutilized node is to be removed in its turn, so that pods are kept away from it.
	chosen bool
}

func (in input) reached(t time.Time) bool { return !in.now.Before(t) }

// timestamp is the time as the records hold it.
func (in input) timestamp() time.Time { return in.now.UTC().Truncate(time.Millisecond) }

func (in input) reason() reasons.Rules { return reasons.Of(in.state.Removal) }

func (in input) urgent() bool { return in.state.Removal.IsUrgent(in.Node) }

// terminatesMachine is false of a drain-only removal, and under provider None.
func (in input) terminatesMachine() bool {
	return in.reason().Terminates && in.settings().Provider.Terminates()
}

func (in input) localDataInUse() []drain.Blocker {
	if !in.terminatesMachine() {
		return nil
	}
	return in.LocalDataInUse
}

// settings are the policy's or, for a node that has outlived it, those that were recorded.
func (in input) settings() v1alpha1.Settings {
	if in.Policy != nil {
		return in.Policy.Spec.Settings
	}
	return ptr.Deref(in.state.Settings, v1alpha1.Settings{})
}

// underutilized returns the policy's block of that name, or nil.
func (in input) underutilized() *v1alpha1.UnderutilizedSpec {
	if in.Policy == nil {
		return nil
	}
	return in.Policy.Spec.Underutilized
}

// deleting reports whether the Node has a deletionTimestamp, and is ours to see out.
func (in input) deleting() bool {
	ours := in.Policy != nil || in.state.Removal != nil || v1alpha1.Held(in.Node) || metav1.HasLabel(in.Node.ObjectMeta, v1alpha1.LabelPolicy)
	return ours && in.Node.DeletionTimestamp != nil
}

// facts adds what is always known to what a step has found.
func (in input) facts(found statemachine.Facts) statemachine.Facts {
	found.Committed, found.Refused = in.commit != nil, in.commit != nil && in.commit.Refusal != nil
	found.Deleting, found.NodeReady, found.DrainOnly = in.deleting(), v1alpha1.NodeReady(in.Node), !in.reason().Terminates
	return found
}

// plan says what draining the snapshot's pods takes. It holds until its ProtectionEnds.
func (in input) plan(snapshot *drain.Snapshot) drain.Plan {
	var progress drain.Progress
	if r := in.state.Removal; r != nil {
		progress = drain.Progress{
			Removal: in.Node.Name + "@" + r.ID(), Started: r.DrainStarted, Deadline: r.Due(), DeadlineSeen: r.Deadline.Seen, Residents: in.Residents,
			LocalData: in.localDataInUse(),
		}
	}
	return drain.NewPlan(in.now, snapshot, progress)
}

// withPlan returns what look makes of the node's plan, once the View has the snapshot for it.
func (in input) withPlan(look func(drain.Plan) outcome) outcome {
	if in.Snapshot == nil {
		return need(NeedSnapshot)
	}
	plan := in.plan(in.Snapshot)
	return all(look(plan), in.wakeAt(plan.ProtectionEnds()))
}

// unreadableSwitch reports an annotation that is neither on nor off, and what is made of it.
func (in input) unreadableSwitch(key, effect string) outcome {
	if v1alpha1.ReadSwitch(in.Node.Annotations, key) != v1alpha1.Unreadable {
		return outcome{}
	}
	return notify(ReasonUnreadable, fmt.Sprintf("annotation %s %s: %.40q is neither true nor false", key, effect, in.Node.Annotations[key]))
}
