package fit

import "slices"

// origin is why pods need a node.
type origin int

const (
	evicted    origin = iota // they run on the node in question
	restarting               // they are terminating there, or have just gone
	pending                  // they have no node
	displaced                // they are losing another node
)

// group is pods of one shape that need a node for the same reason.
type group struct {
	*kind
	origin origin
	names  []string
}

// mover is a group, and what is open to each of its pods before any other has moved.
type mover struct {
	group
	spreads []spread
	// options are the targets that are sure to take it, spread aside. If there are none, refusal says why.
	options hostSet
	refusal string
	// reaches are the targets on which it might land while pods come and go. They include its options.
	reaches hostSet
	// wantsNode is set if it could go to the node in question, now or soon, were that to stay.
	wantsNode bool
}

// newMover applies the scheduler's filters. The refusal is that of the first to leave no node.
func (r *removal) newMover(g group) *mover {
	if g.selected == nil {
		g.selected, g.tolerated = r.passing(g.selects), r.passing(g.tolerates)
	}
	m, node := &mover{group: g, options: r.copyOf(r.targets), reaches: r.copyOf(r.targets)}, r.hosts[r.node]
	filter := func(sure, maybe hostSet) (emptied bool) {
		m.reaches.keep(maybe)
		m.wantsNode = m.wantsNode && maybe.has(r.node)
		return m.options.keep(sure).empty() && m.refusal == ""
	}
	if m.options.empty() {
		m.refusal = "no other node is in service"
	}
	unsuited := filter(g.tolerated, g.tolerated)
	m.wantsNode = g.origin != evicted && r.couldStay && tolerated(g.tolerations, node.taints, Lasting)
	if filter(g.selected, g.selected) || unsuited {
		m.refusal = "no other node matches its node selector, node affinity and tolerations"
	}
	for _, rule := range g.volumes {
		if reachable := r.passing(rule); filter(reachable, reachable) {
			m.refusal = "no other node that suits it can reach its volumes"
		}
	}
	if now, soon := r.portsTaken(g.kind); now != nil && filter(now.invert(), soon.invert()) {
		m.refusal = "its host port is taken on every other node that suits it"
	}
	if now, soon := r.repelled(g.kind); now != nil && filter(now.invert(), soon.invert()) {
		m.refusal = "pod anti-affinity keeps it off every other node that suits it"
	}
	if len(g.attracts) > 0 {
		sure, wantsOneHere := r.attracted(g.kind)
		maybe := r.newSet().invert() // It may follow another moving pod.
		if maybe.set(r.node, wantsOneHere || sure.has(r.node)); filter(sure, maybe) {
			if m.refusal = "no other node that suits it satisfies its pod affinity"; g.guessesAffinity() {
				m.refusal = "its pod affinity has a namespaceSelector or label selector that cannot be evaluated"
			}
		}
	}
	for _, n := range r.needsOf(g.kind) {
		// A device plugin that restarts reports none of its resource for a while.
		wanted := m.wantsNode
		if filter(n.now, n.soon) {
			m.refusal = n.refusal()
		}
		if wanted && !m.wantsNode {
			quantity, listed := node.Status.Allocatable[n.name]
			m.wantsNode = listed && quantity.IsZero()
		}
	}
	if !m.reaches.empty() || m.wantsNode {
		for _, rule := range g.spreads {
			m.spreads = append(m.spreads, r.spreadOf(g.kind, rule))
		}
	}
	m.wantsNode = m.wantsNode && !slices.ContainsFunc(m.spreads, func(s spread) bool { return !s.allowed.has(r.node) })
	return m
}

// allowed returns the options that its spread constraints allow, if no other pod moves first.
func (r *removal) allowed(m *mover) hostSet {
	hosts := r.copyOf(m.options)
	for _, s := range m.spreads {
		hosts.keep(s.allowed)
	}
	return hosts
}

// keepsApart reports whether a host port or anti-affinity, its own or another's, keeps it away from some pods.
func (m *mover) keepsApart() bool { return len(m.ports)+len(m.repels)+len(m.repelledBy) > 0 }
