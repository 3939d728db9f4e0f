package fit

import (
	"cmp"
	"slices"
)

// Misfit is a pod that might be left without a node.
type Misfit struct {
	// Pod is namespace/name.
	Pod string
	// Reason is the cause. It holds no counts or node names, so it changes only when the cause does.
	Reason string
	// Unknown is set if nothing speaks against the pod but that it cannot be evaluated.
	Unknown bool
}

// removal is one question to the model: what moves if this node goes?
type removal struct {
	*Model
	node int
	// automatic is set for a scale-down, which gives way to every pod that may come to need a node.
	automatic bool
	// couldStay is set if the node would take pods, were it not removed.
	couldStay bool
	// targets take pods, and the pods of the leaving hosts move.
	targets, leaving hostSet
	movers           []*mover
	// moving counts the movers' pods.
	moving int
	// demand is, by host, the sum of the requests of the pods that might land there.
	demand map[int]Amounts
}

func (m *Model) newRemoval(node int, automatic bool) *removal {
	m.lent = 0
	r := &removal{
		Model: m, node: node, automatic: automatic, demand: map[int]Amounts{},
		couldStay: m.roles[target].has(node) || (automatic && m.roles[queued].has(node)),
		targets:   m.copyOf(m.roles[target]), leaving: m.copyOf(m.roles[emptying]).addAll(m.removed),
	}
	if automatic {
		r.leaving.addAll(m.roles[queued])
	}
	r.targets.remove(node)
	r.leaving.add(node)
	return r
}

// Fit lists, sorted, the pods that might be left without a node if this one went. None means that it can go, in
// whatever order the scheduler takes the pods and whichever nodes it picks. A node that the model does not have strands nothing.
//
// The node's pods compete with unscheduled pods, and with those of draining nodes. For an automatic removal, they also
// compete with those of nodes that are terminable, cordoned or not Ready. Such a pod is itself listed if it has somewhere
// to go, and might not without this node.
func (m *Model) Fit(node string, automatic bool) []Misfit {
	if h, known := m.byName[node]; known {
		return m.newRemoval(h, automatic).misfits(false)
	}
	return nil
}

// misfits stops at the first group that has any, if asked to.
func (r *removal) misfits(firstOnly bool) (misfits []Misfit) {
	for _, g := range slices.Concat(r.ownGroups(), r.othersWaiting()) {
		p := r.newMover(g)
		if firstOnly && g.origin == evicted && (p.unknown != "" || p.refusal != "") {
			return r.strands(p, nil)
		}
		// A daemon pod that waits for this very node has no use without it.
		if g.origin == evicted || !p.reaches.empty() || (p.wantsNode && !p.stays) {
			r.movers, r.moving = append(r.movers, p), r.moving+len(g.names)
		}
	}
	// pressed are the hosts that may get more pods because this one goes.
	pressed := r.copyOf(r.none)
	for _, p := range r.movers {
		if p.origin == evicted || p.wantsNode {
			pressed.addAll(p.reaches)
		}
	}
	for _, p := range r.movers {
		if misfits = append(misfits, r.strands(p, pressed)...); firstOnly && len(misfits) > 0 {
			break
		}
	}
	slices.SortFunc(misfits, func(a, b Misfit) int { return cmp.Compare(a.Pod, b.Pod) })
	return misfits
}

// maxNamed is more of one group's pods than a message can show.
const maxNamed = 100

// strands returns the mover's pods, if the removal might leave one without a node.
func (r *removal) strands(p *mover, pressed hostSet) (misfits []Misfit) {
	var misfit Misfit
	switch {
	case p.origin == evicted && p.unknown != "":
		misfit = Misfit{Reason: p.unknown, Unknown: true}
	case p.origin == evicted:
		misfit.Reason = r.risk(p)
	case p.wantsNode && p.unknown != "" && r.automatic && !p.stays:
		misfit = Misfit{Reason: needsNode[p.origin] + ", and " + p.unknown, Unknown: true}
	case p.wantsNode || r.allowed(p).overlaps(pressed) || (!r.allowed(p).empty() && r.hindered(p)):
		if risk := r.risk(p); risk != "" && (!p.stays || !p.options.empty()) {
			misfit.Reason = needsNode[p.origin] + ", and without this one " + risk
		}
	}
	if misfit.Reason == "" {
		return nil
	}
	for _, name := range p.names[:min(len(p.names), maxNamed)] {
		misfit.Pod = p.namespace + "/" + name
		misfits = append(misfits, misfit)
	}
	return misfits
}

var needsNode = map[origin]string{
	restarting: "it needs a node too, since it is restarting",
	pending:    "it needs a node too, since it is Pending",
	displaced:  "it needs a node too, since its own is leaving, cordoned, tainted or not Ready",
}

// moves reports whether a bound pod leaves its host. A terminating one does too.
func (r *removal) moves(k *kind, p placement) bool { return !k.stays && r.leaving.has(p.host) }

// hindered reports whether a pod of the node could shut p out of a domain without sharing a node with it.
func (r *removal) hindered(p *mover) bool {
	return slices.ContainsFunc(r.movers, func(other *mover) bool {
		return other != p && other.origin <= restarting && (slices.ContainsFunc(keysApart(p.shape, other.shape), r.wide) ||
			slices.ContainsFunc(p.spreads, func(s spread) bool { return s.matches(other.shape) }))
	})
}

// wide reports whether some domain of the topology key has several nodes.
func (r *removal) wide(key string) bool { return r.topology(key).wide() }
