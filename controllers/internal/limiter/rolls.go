package limiter

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// This file has the rules for slots that go beyond counting the draining nodes: replacements that are owed, and rollBy.

// rollState is the part of a pool that only those rules need.
type rollState struct {
	// unhindered is the part of the queue for slots that waits for no replacement.
	unhindered []*entry
	// draining counts the holders of slots by group, and current is the group that is being finished.
	draining map[string]int
	current  string
	// balance is nil until it is needed after a change.
	balance *balance
	// told is what the nodes at the head of the queue were last woken to say.
	told map[string]Wait
}

// balance is the pool's nodes, set against the account in its policy's status.
type balance struct {
	slots int
	// owed are the entries that take a slot although no node does for them, the oldest first.
	owed []*v1alpha1.RolledNode
}

func (p *pool) countInRoll(e *entry, delta int) {
	if p.balance = nil; e.queued(drainNode) && !e.waitsForReplacements {
		p.unhindered = toggle(p.unhindered, e, drainNode)
	}
	if !e.holds(drainNode) || e.group == "" {
		return
	}
	if p.draining == nil {
		p.draining = map[string]int{}
	}
	if p.draining[e.group] += delta; p.draining[e.group] == 0 {
		delete(p.draining, e.group)
	}
	if delta > 0 && len(groupIn(p.queues[drainNode], p.current)) == 0 {
		p.current = e.group
	}
}

func (v *view) rollOf(policy string) *v1alpha1.Roll {
	if p := v.policies[policy]; p != nil && p.Status.Roll.Running() {
		return p.Status.Roll
	}
	return nil
}

// balanceOf does not wait for the account to show that a node has gone, or that a replacement has failed.
func (v *view) balanceOf(policy string) *balance {
	p, account := v.pools[policy], v.rollOf(policy)
	if p.balance != nil {
		return p.balance
	}
	find := func(node v1alpha1.NodeReference) *entry {
		if e := v.entries[node.Name]; e != nil && e.uid == node.UID {
			return e
		}
		return &entry{}
	}
	size := p.size
	if p.balance = new(balance); account != nil {
		for i := range account.Nodes {
			rolled := &account.Nodes[i]
			if rolled.NeedsReplacement && !find(rolled.NodeReference).holds(drainNode) && (rolled.ReplacedBy == nil || !find(*rolled.ReplacedBy).ready) {
				p.balance.owed = append(p.balance.owed, rolled)
			}
		}
		// A node and its replacement are one.
		size = min(size+len(p.balance.owed), max(int(account.PoolSize), 1))
	}
	p.balance.slots = p.settings.Slots(size)
	return p.balance
}

// queueFor is the queue as the node sees it. Those that a missing replacement holds up do not hold up the others.
func (v *view) queueFor(e *entry) (queue []*entry, owed []*v1alpha1.RolledNode) {
	p := v.pools[e.policy]
	if owed = v.balanceOf(e.policy).owed; len(owed) > 0 && !e.waitsForReplacements {
		return p.unhindered, nil
	}
	return p.queues[drainNode], owed
}

// slotsBefore counts the slots that are taken, or go to nodes ahead of this one in its group.
func (v *view) slotsBefore(e *entry) int {
	holders := v.pools[e.policy].holders[drainNode]
	if e.holds(drainNode) {
		return holders - 1
	}
	queue, owed := v.queueFor(e)
	ahead, _ := slices.BinarySearchFunc(groupIn(queue, e.group), e, drainNode.order)
	return holders + len(owed) + ahead
}

// hasTurn reports whether the node's group is next, and no other is unfinished.
func (v *view) hasTurn(e *entry) bool {
	if e.group == "" {
		return true
	}
	queue, owed := v.queueFor(e)
	p := v.pools[e.policy]
	// An entry that was made under another rollBy belongs to no group.
	ofAnother := func(rolled *v1alpha1.RolledNode) bool {
		return rolled.RollBy != e.group && strings.HasPrefix(rolled.RollBy, p.settings.RollBy+"=")
	}
	next := v.nextGroup(e.policy, queue, owed)
	return (len(next) == 0 || next[0].group == e.group) && len(p.draining) <= min(p.draining[e.group], 1) && !slices.ContainsFunc(owed, ofAnother)
}

// nextGroup returns the queued nodes of the group that has been begun, or else of the first by name.
func (v *view) nextGroup(policy string, queue []*entry, owed []*v1alpha1.RolledNode) []*entry {
	p := v.pools[policy]
	begun := []string{p.current}
	if account := v.rollOf(policy); account != nil {
		begun[0] = cmp.Or(p.current, account.Current) // an earlier leader may have begun it
	}
	for group := range p.draining {
		begun = append(begun, group)
	}
	if len(owed) > 0 {
		begun = append(begun, owed[0].RollBy)
	}
	if slices.Sort(begun[1:]); len(queue) > 0 {
		begun = append(begun, queue[0].group)
	}
	for _, group := range begun {
		if queued := groupIn(queue, group); len(queued) > 0 {
			return queued
		}
	}
	return nil
}

func groupIn(queue []*entry, group string) []*entry {
	queue = queue[sort.Search(len(queue), func(i int) bool { return queue[i].group >= group }):]
	return queue[:sort.Search(len(queue), func(i int) bool { return queue[i].group > group })]
}
