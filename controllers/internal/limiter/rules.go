package limiter

import (
	"cmp"
	"slices"

	"github.com/sundown-dev/sundown/internal/reasons"
)

// action is something that only so many nodes may do at once.
type action int

const (
	drainNode action = iota
	sealNode
	movePods
	actionCount
)

// allows reports whether the node may start the action. unseen counts the draining nodes of its policy
// that the API server has shown and the view has not.
func (v *view) allows(e *entry, a action, unseen int) bool {
	return v.withinLimits(e, a, unseen) && (a != drainNode || !v.holdsBack(e))
}

// withinLimits has a case for every limit.
func (v *view) withinLimits(e *entry, a action, unseen int) bool {
	pool := v.pools[e.policy]
	if a == drainNode {
		return pool.settings != nil && v.hasTurn(e) && v.slotsBefore(e)+unseen < v.balanceOf(e.policy).slots && !v.waitsForOtherScaleDown(e)
	}
	switch inPolicy, inCluster := v.before(e, a); a {
	case sealNode:
		// The API server checks every new pod against each sealed node. A policy may always have
		// one, so that another's stuck provider cannot stop it.
		return inCluster < v.maxSealed || inPolicy == 0
	default:
		// A scale-down that waits for a slot holds up only its own policy.
		return inCluster == 0 && (e.holds(a) || !pool.scaleDownIsQueued())
	}
}

func (p *pool) scaleDownIsQueued() bool {
	return slices.ContainsFunc(p.queues[drainNode], (*entry).movesPods)
}

func (v *view) waitsForOtherScaleDown(e *entry) bool { return e.movesPods() && v.othersMovePods(e) }

func (v *view) othersMovePods(e *entry) bool {
	holders := 0
	for _, p := range v.pools {
		holders += p.holders[movePods]
	}
	return holders > 1 || (holders == 1 && !e.holds(movePods))
}

// movesPods reports whether the node is a scale-down with pods to move, or with workloads that are not back.
// One that another machine has taken over moves nothing until a person decides.
func (e *entry) movesPods() bool {
	return e.reason.OneAtATime && !e.takenOver && (!e.Empty || e.verifying)
}

// order is that of the action's queue: by reason, and then the oldest request first. The queue for slots keeps each rollBy group together.
func (a action) order(x, y *entry) int {
	if a == drainNode && x.group != y.group {
		return cmp.Compare(x.group, y.group)
	}
	if x.reason.Basis == reasons.OnTrigger && y.reason.Basis == reasons.OnTrigger {
		return byAge(x, y)
	}
	return cmp.Or(x.reason.QueueRank-y.reason.QueueRank, x.since.Compare(y.since), cmp.Compare(x.name, y.name))
}

// holds reports whether the node counts against the action's limit.
func (e *entry) holds(a action) bool {
	started := e.draining || e.granted[drainNode] || (e.terminable && !e.Blocked && !e.waitsForSlot)
	return e.granted[a] || [actionCount]bool{drainNode: e.cordoned && !e.retained, sealNode: e.sealed, movePods: e.movesPods() && started}[a]
}

// queued reports whether later nodes wait behind this one. A node is in the queue for a slot from its
// request on, so that requests start in their order. It joins the other queues when it is refused.
func (e *entry) queued(a action) bool {
	return !e.holds(a) && !e.Blocked && (e.refused[a] || (a == drainNode && e.terminable && (!e.urgent || e.reason.OneAtATime)))
}
