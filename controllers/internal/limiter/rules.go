package limiter

import (
	"cmp"
	"slices"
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
// that the API server has shown and the view has not. Every limit is a case here.
func (v *view) allows(e *entry, a action, unseen int) bool {
	inPolicy, inCluster := v.before(e, a)
	switch pool := v.pools[e.policy]; a {
	case drainNode:
		return pool.settings != nil && inPolicy+unseen < pool.settings.Slots(pool.size) && !v.waitsForOtherScaleDown(e)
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

// compare is the order of every queue: by reason, and then the oldest first.
func compare(a, b *entry) int {
	return cmp.Or(a.reason.QueueRank-b.reason.QueueRank, a.since.Compare(b.since), cmp.Compare(a.name, b.name))
}

// holds reports whether the node counts against the action's limit.
func (e *entry) holds(a action) bool {
	started := e.draining || e.granted[drainNode] || (e.terminable && !e.Blocked && !e.waitsForSlot)
	return e.granted[a] || [actionCount]bool{drainNode: e.cordoned, sealNode: e.sealed, movePods: e.movesPods() && started}[a]
}

// queued reports whether later nodes wait behind this one. A node is in the queue for a slot from its
// request on, so that requests start in their order. It joins the other queues when it is refused.
func (e *entry) queued(a action) bool {
	return !e.holds(a) && !e.Blocked && (e.refused[a] || (a == drainNode && e.terminable && (!e.urgent || e.reason.OneAtATime)))
}
