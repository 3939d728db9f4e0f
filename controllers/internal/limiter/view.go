package limiter

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/reasons"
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
	reason                reasons.Rules
	since                 time.Time

	terminable, draining, cordoned, sealed, urgent, verifying, takenOver bool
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
		terminable: err == nil && phase == v1alpha1.PhaseTerminable && (state.Request != nil || state.Removal != nil),
		draining:   state.Phase == v1alpha1.PhaseDraining, sealed: v1alpha1.Sealed(node), urgent: v1alpha1.Urgent(node),
		// After a cancel, the slot is free once the node has been put back.
		cordoned: phase.Disruptive() || state.Phase.Disruptive(),
	}
	if state.Request != nil {
		e.reason, e.since = reasons.Requested, state.Request.At
	} else if state.Removal != nil {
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
	policy        string
	since         time.Time
	movesPods     bool
	holds, queued [actionCount]bool
}

func (e *entry) position() position {
	s := position{policy: e.policy, since: e.since, movesPods: e.movesPods()}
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
}

type pool struct {
	size int
	// settings are those that a node last asked with; nil until one has.
	settings *v1alpha1.Settings
	holders  [actionCount]int
	queues   [actionCount][]*entry // sorted
}

// before counts the nodes that come before this one: the other holders, and those ahead of it in the queue.
func (v *view) before(e *entry, a action) (inPolicy, inCluster int) {
	for policy, p := range v.pools {
		count := p.holders[a]
		if !e.holds(a) {
			if ahead, _ := slices.BinarySearchFunc(p.queues[a], e, compare); ahead > 0 && (a != movePods || !p.scaleDownIsQueued()) {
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
		v.pools[e.policy] = &pool{}
	}
	p := v.pools[e.policy]
	p.size += delta
	for a := range actionCount {
		switch at, found := slices.BinarySearchFunc(p.queues[a], e, compare); {
		case e.holds(a):
			p.holders[a] += delta
		case found:
			p.queues[a] = slices.Delete(p.queues[a], at, at+1)
		case e.queued(a):
			p.queues[a] = slices.Insert(p.queues[a], at, e)
		}
	}
}
