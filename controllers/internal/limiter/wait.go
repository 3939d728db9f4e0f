package limiter

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sundown-dev/sundown/internal/roll"
	"github.com/sundown-dev/sundown/internal/text"
)

// This file explains to a node why it gets no slot.

// Wait is what a node that gets no slot waits for, if not simply for another's drain.
type Wait struct {
	// OtherScaleDown is set if another scale-down is moving pods.
	OtherScaleDown bool
	// Missing describes the oldest replacement that is owed.
	Missing string
	// FarBack is set, in place of Missing, for a node that is not among the next to start in a roll. Keeping
	// every node up to date would cost a write to each at each step.
	FarBack bool
	// KeptBy names the nodes that keep a slot until their cause is removed. Only the first nodes in the queue are told.
	KeptBy string
	// HeldBack is set if the answer of HealthOf is in the way.
	HeldBack bool
}

// So many nodes at the head of a queue say what exactly is missing in a roll, and which nodes keep their slots.
const toldOfMissing, toldOfKept = 5, 25

func (v *view) head(policy string) []*entry {
	next := v.nextGroup(policy, v.pools[policy].queues[drainNode], v.balanceOf(policy).owed)
	return next[:min(len(next), toldOfKept)]
}

func (v *view) waitOf(e *entry) Wait {
	p := v.pools[e.policy]
	if p.settings == nil || p.settings.Paused() {
		return Wait{OtherScaleDown: v.waitsForOtherScaleDown(e)}
	}
	wait, place := Wait{HeldBack: v.withinLimits(e, drainNode, 0) && v.holdsBack(e)}, 0
	if e.queued(drainNode) {
		place = slices.IndexFunc(v.head(e.policy), func(other *entry) bool { return other.name == e.name })
	}
	if place >= 0 {
		wait.KeptBy = p.describeKept()
	}
	switch owed := v.balanceOf(e.policy).owed; {
	case !e.waitsForReplacements:
		wait.OtherScaleDown = v.waitsForOtherScaleDown(e)
	case place < 0 || place >= toldOfMissing:
		wait.FarBack = true
	case len(owed) > 0:
		wait.Missing = roll.Describe(owed[0])
	}
	return wait
}

func (p *pool) describeKept() string {
	var holders []string
	for _, name := range slices.Sorted(maps.Keys(p.kept)) {
		holders = append(holders, fmt.Sprintf("%s (%s)", name, p.kept[name]))
	}
	if len(holders) == 0 {
		return ""
	}
	return "node " + text.List(holders, 3) + " keeps its slot until it returns to service"
}

// outOfDate returns the waiting nodes that have something else to say than at the last call.
func (v *view) outOfDate(policy string) (names []string) {
	p, told := v.pools[policy], map[string]Wait{}
	for i, e := range v.head(policy) {
		if e.Waiting && (len(p.kept) > 0 || (e.waitsForReplacements && i < toldOfMissing)) {
			told[e.name] = v.waitOf(e)
			if last, known := p.told[e.name]; !known || last != told[e.name] {
				names = append(names, e.name)
			}
			delete(p.told, e.name)
		}
	}
	for name := range p.told {
		names = append(names, name)
	}
	p.told = told
	return names
}
