package limiter

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/health"
	"github.com/sundown-dev/sundown/internal/reasons"
	"github.com/sundown-dev/sundown/internal/roll"
)

// Status is what the Node does not say for certain, and its last decision does.
type Status struct {
	// Blocked is set if the node waits for something other than the limiter. It then delays no other.
	Blocked bool
	// Waiting is set if it waits for the limiter, and so has to be woken.
	Waiting bool
	// Empty is set if it has no pod to move.
	Empty bool
}

// entry is one version of a node.
type entry struct {
	name, version, policy string
	uid                   types.UID
	labels                map[string]string
	node                  *corev1.Node
	state                 v1alpha1.State
	reason                reasons.Rules
	request               roll.Request
	created, since        time.Time

	terminable, draining, cordoned, sealed, urgent, urgentTrigger, verifying, takenOver, retained, ready, schedulable bool
	// selectedBy, class and triggerIndex are what the policies make of it.
	selectedBy   string
	class        health.Class
	triggerIndex int
	// group and waitsForReplacements are what the pool's settings make of it.
	group                string
	waitsForReplacements bool
	// waitsForSlot is set if its last decision left it terminable and Waiting.
	waitsForSlot bool
	Status
	// granted lasts until the next version: the write that it allows carries this one, and is stored then or never.
	granted, refused [actionCount]bool
}

// entryOf returns the entry for a new version of a node. last is nil for its first.
func entryOf(node *corev1.Node, last *entry) *entry {
	state, err := v1alpha1.ReadState(node)
	phase := v1alpha1.PhaseOf(node)
	e := &entry{
		name: node.Name, version: node.ResourceVersion, policy: node.Labels[v1alpha1.LabelPolicy], reason: reasons.Of(state.Removal), since: state.Since,
		uid: node.UID, labels: node.Labels, node: node, state: state, schedulable: !node.Spec.Unschedulable,
		request: roll.RequestOf(node, state.Removal), created: node.CreationTimestamp.Time, ready: v1alpha1.NodeReady(node),
		terminable: err == nil && phase == v1alpha1.PhaseTerminable && (state.Request != nil || state.Removal != nil),
		draining:   state.Phase == v1alpha1.PhaseDraining, sealed: v1alpha1.Sealed(node), urgent: state.Removal.IsUrgent(node),
		// After a cancel, the slot is free once the node has been put back.
		cordoned: phase.Disruptive() || state.Phase.Disruptive(),
		retained: v1alpha1.MachineRetained(node),
	}
	// Beside another reason, a request is only the note of a delete that may yet be denied.
	if state.Request != nil && (state.Removal == nil || v1alpha1.ReasonOf(node) == v1alpha1.ReasonRequested) {
		e.reason, e.since, e.request = reasons.Requested, state.Request.At, roll.RequestOf(node, nil)
	} else if state.Removal != nil {
		e.urgentTrigger = state.Removal.Urgent
		e.since, e.verifying, e.takenOver = state.Removal.At, state.Removal.Displaced != nil, state.Removal.TakenOverBy != nil
	}
	if last != nil {
		if e.Status, e.waitsForSlot = last.Status, last.waitsForSlot; e.cordoned {
			e.policy = cmp.Or(e.policy, last.policy) // it keeps its slot if someone takes the label off
		}
	}
	return e
}

// position is all that matters of a node to the others.
type position struct {
	policy, group, selectedBy                      string
	reason                                         v1alpha1.Reason
	class                                          health.Class
	since                                          time.Time
	movesPods, waitsForReplacements, ready, serves bool
	holds, queued                                  [actionCount]bool
}

func (e *entry) position() position {
	s := position{
		policy: e.policy, group: e.group, selectedBy: e.selectedBy, reason: e.reason.Name, class: e.class, since: e.since,
		movesPods: e.movesPods(), waitsForReplacements: e.waitsForReplacements, ready: e.ready, serves: e.serves(),
	}
	for a := range actionCount {
		s.holds[a], s.queued[a] = e.holds(a), e.queued(a)
	}
	return s
}

// view is every node, counted by policy.
type view struct {
	entries   map[string]*entry
	pools     map[string]*pool
	maxSealed int
	// policies are the latest that have been seen, and specs the same as of their last edit.
	policies map[string]*v1alpha1.TerminationPolicy
	specs    []v1alpha1.TerminationPolicy
	censuses map[string]*census
}

type pool struct {
	size int
	// settings are those that a node last asked with; nil until one has.
	settings *v1alpha1.Settings
	holders  [actionCount]int
	queues   [actionCount][]*entry // sorted
	// kept are the holders of slots that a drain-only removal keeps, with their reasons.
	kept map[string]v1alpha1.Reason
	rollState
}

// before counts the nodes that come before this one: the other holders, and those ahead of it in the queue.
func (v *view) before(e *entry, a action) (inPolicy, inCluster int) {
	for policy, p := range v.pools {
		count := p.holders[a]
		if !e.holds(a) {
			if ahead, _ := slices.BinarySearchFunc(p.queues[a], e, a.order); ahead > 0 && (a != movePods || !p.scaleDownIsQueued()) {
				count += ahead
			}
		} else if policy == e.policy {
			count--
		}
		if inCluster += count; policy == e.policy {
			inPolicy = count
		}
	}
	return inPolicy, inCluster
}

// replace swaps a node's entry. Either may be nil.
func (v *view) replace(old, e *entry) {
	if old != nil {
		v.count(old, -1)
		delete(v.entries, old.name)
	}
	if e != nil {
		v.count(e, +1)
		v.entries[e.name] = e
	}
}

func (v *view) count(e *entry, delta int) {
	if v.pools[e.policy] == nil {
		v.pools[e.policy] = &pool{kept: map[string]v1alpha1.Reason{}}
	}
	p := v.pools[e.policy]
	if p.size += delta; delta > 0 && p.settings != nil {
		e.group, e.waitsForReplacements = roll.GroupOf(e.labels, e.urgent && !e.reason.OneAtATime, *p.settings), e.request.Waits(*p.settings)
	}
	for a := range actionCount {
		if e.holds(a) {
			p.holders[a] += delta
		} else if e.queued(a) {
			p.queues[a] = toggle(p.queues[a], e, a)
		}
	}
	if delete(p.kept, e.name); delta > 0 && e.cordoned && !e.reason.Terminates {
		p.kept[e.name] = e.reason.Name
	}
	p.countInRoll(e, delta)
	v.countInCensus(e, delta)
}

// toggle takes the entry out of the queue, or else puts it in.
func toggle(queue []*entry, e *entry, a action) []*entry {
	at, found := slices.BinarySearchFunc(queue, e, a.order)
	if found {
		return slices.Delete(queue, at, at+1)
	}
	return slices.Insert(queue, at, e)
}

// configure sorts the pool's nodes again if the settings change their places.
func (v *view) configure(policy string, settings v1alpha1.Settings) {
	p := v.pools[policy]
	last := p.settings
	p.settings, p.balance = &settings, nil
	if last != nil && last.RollBy == settings.RollBy && last.AfterDelete == settings.AfterDelete && ptr.Equal(last.WaitForReplacement, settings.WaitForReplacement) {
		return
	}
	for _, e := range v.entries {
		if e.policy == policy {
			v.count(e, -1)
			v.count(e, +1)
		}
	}
}
