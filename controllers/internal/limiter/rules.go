package limiter

import "cmp"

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
		return pool.settings != nil && inPolicy+unseen < pool.settings.Slots(pool.size)
	case sealNode:
		// The API server checks every new pod against each sealed node. A policy may always have
		// one, so that another's stuck provider cannot stop it.
		return inCluster < v.maxSealed || inPolicy == 0
	default:
		return inCluster == 0
	}
}

// compare is the order of every queue: by reason, and then the oldest first.
func compare(a, b *entry) int {
	return cmp.Or(a.reason.QueueRank-b.reason.QueueRank, a.since.Compare(b.since), cmp.Compare(a.name, b.name))
}

// holds reports whether the node counts against the action's limit.
func (e *entry) holds(a action) bool {
	started := e.draining || (e.terminable && !e.Blocked)
	return e.granted[a] || [actionCount]bool{drainNode: e.cordoned, sealNode: e.sealed, movePods: e.reason.OneAtATime && started && !e.Empty}[a]
}

// queued reports whether later nodes wait behind this one. A node is in the queue for a slot from its
// request on, so that requests start in their order. It joins the other queues when it is refused.
func (e *entry) queued(a action) bool {
	return !e.holds(a) && !e.Blocked && (e.refused[a] || (a == drainNode && e.terminable && !e.urgent))
}
