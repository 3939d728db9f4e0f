package decide

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/reasons"
	"github.com/sundown-dev/sundown/statemachine"
)

// This file finds out what people want, from how the phase label differs from the phase that we recorded.

// deleteArrivesWithin is the API server's limit for a request.
const deleteArrivesWithin = time.Minute

func joinPolicy(in input) outcome {
	if in.Policy == nil {
		return in.unreadableSwitch(v1alpha1.AnnotationUnmanaged, "counts as true")
	}
	return edit(func(d *draft) { setLabel(d.next, v1alpha1.LabelPolicy, in.Policy.Name) })
}

// requested reports whether there is a request that no removal has taken up yet.
func (in input) requested() bool {
	pastCancelling := in.deleting() || in.commit != nil || in.state.Phase == v1alpha1.PhaseTerminated
	if in.state.Removal == nil {
		// A later phase with no record behind it is a request like any other, unless its label gives another reason.
		return pastCancelling || (in.Policy != nil && v1alpha1.PhaseOf(in.Node).Leaving() && v1alpha1.ReasonOf(in.Node) == v1alpha1.ReasonRequested)
	}
	return !pastCancelling && in.Policy != nil && in.askedAgain()
}

// askedAgain reports whether a cancel and a new request have both come since the last look at the node.
func (in input) askedAgain() bool {
	label := v1alpha1.PhaseOf(in.Node)
	return in.newMachineDeleted() || (label == v1alpha1.PhaseTerminable && ((in.state.Request != nil && !in.deleteOnlyNoted()) || in.state.Phase != label))
}

func (in input) newRequest() v1alpha1.Request {
	return v1alpha1.Request{At: in.timestamp(), Machine: v1alpha1.RequestedMachine(in.Node)}
}

func startIfRequested(in input) outcome {
	if !in.requested() {
		return outcome{}
	}
	request, message := ptr.Deref(in.state.Request, in.newRequest()), "removal requested"
	if request.By != "" {
		message += " by " + request.By
	}
	return propose(statemachine.Request, statemachine.Facts{Requested: true}, begin(request, reasons.Requested), noteUrgency, noteDeadline, emit("Terminable", message))
}

func begin(request v1alpha1.Request, reason reasons.Rules) step {
	return editStep(func(d *draft) {
		d.state.Request, d.state.Removal, d.state.Discarded = nil, &v1alpha1.Removal{Request: request}, false
		reason.Record(d.state.Removal)
	})
}

// dropStaleRequest removes the webhook's note of a request that was cancelled, or that changes nothing.
func dropStaleRequest(in input) outcome {
	// A request whose note did not fit has left the machine's label instead.
	if (in.state.Request == nil && !metav1.HasLabel(in.Node.ObjectMeta, v1alpha1.LabelMachine)) || in.requested() {
		return outcome{}
	}
	// Under Hold the note comes before the delete, which another webhook may still deny.
	awaitsDelete := in.deleteOnlyNoted() || (in.state.Removal == nil && v1alpha1.Held(in.Node))
	if until := ptr.Deref(in.state.Request, v1alpha1.Request{}).At.Add(deleteArrivesWithin); awaitsDelete && !in.reached(until) {
		return in.wakeAt(until)
	}
	return edit(func(d *draft) {
		if d.state.Request = nil; d.state.Removal == nil {
			v1alpha1.ClearUrgency(d.next)
		}
		if in.state.Removal == nil && v1alpha1.TakenOver(in.Node) {
			delete(d.next.Annotations, v1alpha1.AnnotationDiscardLocalData)
		}
	})
}

func cancelIfAsked(in input) outcome {
	// A kubelet can take its node out of a policy, and must not end a takeover's stop that way.
	unmanaged := in.Policy == nil && !in.takenOver()
	const noPolicy = "removal cancelled, because no policy manages the node any more"
	switch why := v1alpha1.WhyUnmanaged(in.Node); {
	case !unmanaged && v1alpha1.PhaseOf(in.Node) != v1alpha1.PhaseInService && !in.askedAgain():
		return outcome{}
	case in.newMachineDeleted():
		return cancel(in, "the earlier machine's removal has ended, and that of the machine that took over the Node begins")
	case why != "":
		return cancel(in, noPolicy+": "+why)
	case in.Policy == nil:
		return cancel(in, noPolicy)
	}
	return cancel(in, "removal cancelled; the node is back in service")
}

// cancel is done if the state machine refuses it, so a removal that is past cancelling goes on.
// A request that came after the cancel is left for the next Decision to take up.
func cancel(in input, message string) outcome {
	removal, requestedAgain := in.state.Removal, in.requested()
	deadline, hasDeadline := in.Node.Annotations[v1alpha1.AnnotationDeadline]
	byPerson := v1alpha1.PhaseOf(in.Node) == v1alpha1.PhaseInService
	undo := editStep(func(d *draft) {
		removal.Changed.Undo(d.next)
		// Where Sundown ends an automatic removal itself, those annotations were set for some other removal.
		if !in.reason().Automatic || byPerson {
			v1alpha1.ClearUrgency(d.next)
		}
		if d.state.Cooldown = in.cooldownAfterCancel(); byPerson {
			delete(d.next.Annotations, v1alpha1.AnnotationMaintenance)
		}
		if !requestedAgain {
			d.state.Request = nil
			delete(d.next.Annotations, v1alpha1.AnnotationWaitForReplacement)
		} else if hasDeadline && deadline != removal.Deadline.Value {
			d.next.Annotations[v1alpha1.AnnotationDeadline] = deadline // it came with the new request
		}
		d.state.Removal, d.requestedAgain = nil, requestedAgain
	})
	return propose(statemachine.Cancel, statemachine.Facts{Cancelled: true}, undo, emit("Cancelled", message))
}

// noteDeadline records when the deadline in force was first seen, and reports keys and values that have no effect.
func noteDeadline(in input) outcome {
	o := notify(ReasonUnreadable, v1alpha1.IgnoredKeys(in.Node)...)
	value, problem := in.deadline()
	if problem != nil {
		o = all(notify(ReasonUnreadable, problem.Error()), o)
	}
	return all(o, edit(func(d *draft) {
		if seen := &d.state.Removal.Deadline; value == "" {
			*seen = v1alpha1.SeenDeadline{}
		} else if value != seen.Value {
			*seen = v1alpha1.SeenDeadline{Value: value, Seen: in.timestamp()}
		}
	}))
}

// deadline is the one that the removal's reason takes, or "".
func (in input) deadline() (value string, problem error) {
	if in.reason().TakesDeadline {
		return v1alpha1.DeadlineFor(in.Node, in.settings().Drain)
	}
	if t := in.ownTrigger(); t != nil {
		if after, set := t.Deadline.Get(); set {
			return after.String(), nil
		}
	}
	return "", nil
}
