package fit

import (
	"cmp"
	"slices"
)

// grouper sorts pods into groups.
type grouper struct {
	*Model
	groups []group
	at     map[groupKey]int
}

type groupKey struct {
	*shape
	origin
}

func (g *grouper) add(p *pod, from origin) {
	key := groupKey{p.shape, from}
	if _, known := g.at[key]; !known {
		g.at[key], g.groups = len(g.groups), append(g.groups, group{kind: g.kindOf(p.shape), origin: from})
	}
	g.groups[g.at[key]].names = append(g.groups[g.at[key]].names, p.name)
}

// sorted has the same order for the same pods, so that a node's message changes only when the cause does.
func (g *grouper) sorted() []group {
	for _, each := range g.groups {
		slices.Sort(each.names)
	}
	slices.SortFunc(g.groups, func(a, b group) int {
		return cmp.Or(cmp.Compare(a.origin, b.origin), cmp.Compare(a.names[0], b.names[0]), cmp.Compare(a.namespace, b.namespace))
	})
	return g.groups
}

// ownGroups are the pods of the node in question. A terminating one needs a node too: a StatefulSet, or a
// Deployment with the Recreate strategy, makes the replacement only when it has gone.
func (r *removal) ownGroups() []group {
	node := r.hosts[r.node]
	g := grouper{Model: r.Model, at: make(map[groupKey]int, len(node.pods)), groups: make([]group, 0, len(node.pods))}
	for _, p := range slices.Concat(node.pods, node.departed) {
		switch {
		case p.stays:
		case !p.terminating:
			g.add(p, evicted)
		case r.automatic || slices.Contains(node.pods, p):
			g.add(p, restarting)
		}
	}
	return g.sorted()
}

// othersWaiting are the pods elsewhere that need a node, or are about to.
func (r *removal) othersWaiting() []group {
	// The answer is the same for every node that adds nothing to it.
	shared := r.roles[target].has(r.node) && !r.hosts[r.node].displaces
	if groups, known := r.waiting[r.automatic]; known && shared {
		return groups
	}
	g := grouper{Model: r.Model, at: map[groupKey]int{}}
	for _, h := range r.homeless {
		for _, p := range h.pods {
			if p.needsNode() || (p.unbound && !p.terminating) {
				g.add(p, pending)
			}
		}
		for _, p := range h.unreplaced {
			g.add(p, displaced)
		}
	}
	for i, h := range r.hosts {
		all := r.roles[emptying].has(i) || (r.automatic && !r.roles[target].has(i) && !r.removed.has(i))
		if i == r.node || (!all && (!h.displaces || !r.automatic)) {
			continue
		}
		for _, pods := range [][]*pod{h.pods, h.unreplaced} {
			for _, p := range pods {
				if p.displaced || (all && p.needsNode()) {
					g.add(p, displaced)
				}
			}
		}
	}
	groups := g.sorted()
	if shared {
		// Pods that have nowhere to go in any case, such as those of a pool that is full, are left out once and for all.
		groups = slices.DeleteFunc(groups, r.hopeless)
		r.waiting[r.automatic] = groups
	}
	return groups
}

// hopeless reports whether no node in service would have room for the group's pods, even if it were empty of terminating ones.
func (r *removal) hopeless(g group) bool {
	hosts := r.roles[target].clone().keep(r.passing(g.selects))
	for _, n := range r.needsOf(g.kind) {
		if !Extended(n.name) {
			hosts.keep(n.soon)
		}
	}
	return hosts.empty()
}
