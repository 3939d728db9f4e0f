package decide

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/health"
	"github.com/sundown-dev/sundown/internal/reasons"
	"github.com/sundown-dev/sundown/internal/trigger"
	"github.com/sundown-dev/sundown/statemachine"
)

// This file says when a trigger starts a removal, and when it ends one.

// gatherMatches lets the nodes that match at the same moment queue up, so that they go in their order, and count
// towards the brake, before the first gets a slot.
const gatherMatches = time.Second

// matches are in the policy's order.
func (in input) matches() []trigger.Match {
	matches, _ := trigger.Evaluate(in.timestamp(), in.Policy, in.Node, in.state.Matched)
	return matches
}

func (in input) dueTriggers() []trigger.Match {
	return slices.DeleteFunc(in.matches(), func(m trigger.Match) bool { return !in.reached(m.Due) })
}

// ownTrigger is the one that the removal is for, or nil if the policy has none of that name.
func (in input) ownTrigger() *v1alpha1.Trigger {
	return trigger.Named(in.Policy, in.reason().TriggerName())
}

// keepTriggerClocks records since when the node has matched, and sets the one timer for its next due time.
func keepTriggerClocks(in input) (o outcome) {
	matches, clocks := trigger.Evaluate(in.timestamp(), in.Policy, in.Node, in.state.Matched)
	// What a node does during its reboot must not count against it afterwards.
	if health.UnderMaintenance(in.state) {
		matches, clocks = nil, ""
	}
	for _, m := range matches {
		o = all(o, in.wakeAt(m.From), in.wakeAt(m.Due))
	}
	ends := in.cooldownEnds()
	return all(o, in.wakeAt(ends), edit(func(d *draft) {
		if d.state.Matched = clocks; in.reached(ends) {
			d.state.Cooldown = nil
		}
	}))
}

// cooldownEnds is zero if the node has no cooldown after a trigger.
func (in input) cooldownEnds() time.Time {
	if c := in.state.Cooldown; c != nil {
		if t := trigger.Named(in.Policy, c.Trigger); t != nil {
			return c.Since.Add(t.GiveUpAfter.Or(v1alpha1.DefaultTriggerGiveUpAfter))
		}
	}
	return time.Time{}
}

// cooldownAfterCancel is for the removal's own trigger or else, if a person cancels, for one that would start it again at once.
func (in input) cooldownAfterCancel() *v1alpha1.Cooldown {
	t := in.ownTrigger()
	if due := in.dueTriggers(); t == nil && len(due) > 0 && v1alpha1.PhaseOf(in.Node) == v1alpha1.PhaseInService {
		t = due[0].Trigger
	}
	if t == nil || t.Urgent || (in.conditionChangedFor(t) && v1alpha1.PhaseOf(in.Node).Leaving()) {
		return in.state.Cooldown
	}
	return &v1alpha1.Cooldown{Trigger: t.Name, Since: in.timestamp()}
}

// conditionChangedFor reports whether the trigger's condition has gone from one bad status to another, as from NotReady to Unknown.
func (in input) conditionChangedFor(t *v1alpha1.Trigger) bool {
	return t.Condition != nil && !trigger.Matches(in.now, t, in.Node) && slices.ContainsFunc(in.matches(), func(m trigger.Match) bool {
		return m.Condition != nil && strings.EqualFold(m.Condition.Type, t.Condition.Type)
	})
}

// rowOf is the trigger's row in the table of reasons. A drain that has begun without a record of its workloads
// cannot tell whether they are back, so it does not shrink the cluster.
func (in input) rowOf(t *v1alpha1.Trigger) reasons.Rules {
	mayShrink := !in.state.Phase.Disruptive() || in.reason().Verifies
	return reasons.Trigger(t.Name, t.Terminates(), mayShrink && in.settings().AfterDelete == v1alpha1.AfterDeleteShrink)
}

// firstToStart returns the first of the triggers that nothing holds back. Without one, it returns what holds back the first.
func (in input) firstToStart(due []trigger.Match) (_ *v1alpha1.Trigger, waits outcome) {
	for _, m := range due {
		switch o := waitUntilTriggerMayStart(in, m.Trigger); {
		case o.need != NeedNothing:
			return nil, o
		case o.status == done:
			return m.Trigger, outcome{wakeAt: waits.wakeAt}
		case waits.status == done:
			waits = o
		default:
			waits = all(waits, outcome{wakeAt: o.wakeAt})
		}
	}
	return nil, waits
}

// startIfTriggered lets the later steps run even if a trigger is held back: scale-down may still want the node.
func startIfTriggered(in input) outcome {
	t, waits := in.firstToStart(in.dueTriggers())
	switch {
	case waits.need != NeedNothing:
		return waits
	case t == nil:
		return outcome{wakeAt: waits.wakeAt, otherwise: waits.blockers}
	}
	return all(waits, propose(statemachine.Trigger, statemachine.Facts{Triggered: true},
		begin(in.newRequest(), in.rowOf(t)), noteUrgency, noteDeadline, emit("Terminable", describeTrigger(t))))
}

func describeTrigger(t *v1alpha1.Trigger) string {
	ending := "it is drained, and its machine terminated"
	if !t.Terminates() {
		ending = "it is drained, and stays so for as long as that is true"
	}
	return fmt.Sprintf("trigger %s: the node %s, so %s", t.Name, trigger.Describe(t), ending)
}

// waitUntilTriggerMayStart is asked before the removal begins, and again until its cordon.
func waitUntilTriggerMayStart(in input, t *v1alpha1.Trigger) (o outcome) {
	switch schedule, err := t.Schedule(); {
	case t.Urgent && !t.Terminates():
		return outcome{}
	case t.Terminates() && !in.settings().Provider.Terminates():
		o = blocked(v1alpha1.CauseProvider, "provider None cannot terminate the machine; set a provider, or action: Drain")
	case err != nil:
		o = blocked(v1alpha1.CauseWindow, fmt.Sprintf("%v; fix that in policy %s", err, in.Policy.Name))
	default:
		o = all(blockedBy(drain.Vetoes(in.Node, t.Repairs())...), waitForCooldown(in), in.waitUntil(schedule.NextOpen(in.now), "none of its windows is open"),
			waitWhileJoining(in, t), waitForBrake(in), waitWhileLastReady(in, in.rowOf(t)))
	}
	for i, b := range o.blockers {
		o.blockers[i].Message = "the node matches trigger " + t.Name + ", but " + b.Message
	}
	return o
}

func waitForCooldown(in input) outcome {
	return in.waitUntil(in.cooldownEnds(), "its last removal was cancelled, so it is in a cooldown")
}

// waitWhileJoining is needed because the brake leaves such nodes out.
func waitWhileJoining(in input, t *v1alpha1.Trigger) outcome {
	if !in.state.Joining || !t.Repairs() {
		return outcome{}
	}
	return in.waitUntil(in.Node.CreationTimestamp.Add(health.JoinsWithin), "it has never been Ready, and counts as joining")
}

func waitWhileLastReady(in input, reason reasons.Rules) outcome {
	if !reason.LeavesOneReady || in.Health == nil || !in.Health.LastReady {
		return outcome{}
	}
	return blocked(v1alpha1.CauseMinNodes, fmt.Sprintf(
		"it is the last Ready node of policy %s, and would not be replaced; add a node, or drain or delete this one yourself", in.Policy.Name))
}

// cancelIfTriggerEnded cancels a trigger's removal that has lost its cause, or that a marker now forbids.
func cancelIfTriggerEnded(in input) outcome {
	t, name := in.ownTrigger(), in.reason().TriggerName()
	isOwn := func(m trigger.Match) bool { return m.Name == name }
	switch {
	case t == nil:
		return cancelAutomatic(in, "the policy no longer has the trigger "+name)
	case !trigger.Matches(in.now, t, in.Node):
		return cancelAutomatic(in, "the node no longer matches trigger "+name)
	case in.state.Phase == v1alpha1.PhaseTerminable && !slices.ContainsFunc(in.dueTriggers(), isOwn):
		return cancelAutomatic(in, fmt.Sprintf("the node has not matched trigger %s for %s without a break", name, t.For))
	case t.Urgent:
		return outcome{}
	}
	return cancelIfBlocked(in, blockedBy(drain.Vetoes(in.Node, t.Repairs())...))
}

// waitForTrigger keeps a queued node from its cordon while its trigger could not start. It leaves the queue meanwhile.
func waitForTrigger(in input) outcome {
	t := in.ownTrigger()
	if t == nil || t.Urgent {
		return outcome{}
	}
	o := waitUntilTriggerMayStart(in, t)
	if gathered := in.state.Removal.At.Add(gatherMatches); o.status == done && !in.reached(gathered) {
		return all(outcome{status: unanswered}, in.wakeAt(gathered))
	}
	return o
}
