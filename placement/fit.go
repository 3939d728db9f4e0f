package placement

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
)

// Misfit is a pod that might be left without a node.
type Misfit struct {
	// Pod is namespace/name.
	Pod string `json:"pod"`
	// Reason is the cause. It holds no counts or node names, so it changes only when the cause does.
	Reason string `json:"reason"`
}

// removal is one question to the model: what moves if this node goes?
type removal struct {
	*Model
	node        *host
	countQueued bool
	movers      []*mover
	// demand is, by node index, the sum of the requests of the movers that might land there.
	demand []amounts
	// narrow remembers the answers of perNode.
	narrow map[string]bool
}

// Fit lists, sorted, the pods that might be left without a node if this one went. None means that it
// can go, in whatever order the scheduler takes the pods and whichever nodes it picks.
//
// The node's pods compete with unscheduled pods and with those that have to leave draining nodes, and
// with countQueued terminable ones too. Such a pod is itself listed if it has somewhere to go now, and
// might not without this node. A node that the model does not have strands nothing.
func (m *Model) Fit(node string, countQueued bool) []Misfit {
	r := &removal{Model: m, node: m.byName[node], countQueued: countQueued, narrow: map[string]bool{}}
	if r.node == nil {
		return nil
	}
	r.gather()

	// pressed tells, by index, the nodes that may get more pods because this one goes.
	pressed := make([]bool, len(m.hosts))
	for _, p := range r.movers {
		if r.evicts(p) || p.wantsNode {
			for i, reaches := range p.reaches {
				pressed[i] = pressed[i] || reaches
			}
		}
	}
	var misfits []Misfit
	for _, p := range r.movers {
		if reason := r.strands(p, pressed); reason != "" {
			misfits = append(misfits, Misfit{Pod: p.Namespace + "/" + p.Name, Reason: reason})
		}
	}
	slices.SortFunc(misfits, func(a, b Misfit) int { return cmp.Compare(a.Pod, b.Pod) })
	return misfits
}

// moves reports whether a bound pod needs another node. A terminating one does too: a StatefulSet
// makes the replacement only when it has gone.
func (r *removal) moves(p *pod) bool {
	return !p.stays && r.empties(p.host)
}

func (r *removal) empties(h *host) bool {
	return h == r.node || h.role == emptying || h.role == queued && r.countQueued
}

// evicts reports whether the pod moves only because of this removal.
func (r *removal) evicts(p *mover) bool { return p.host == r.node && !p.terminating() }

func (r *removal) gather() {
	for _, p := range r.unscheduled {
		// A daemon pod that waits for this very node has no use without it.
		if m := r.newMover(p); !p.stays || len(m.options) > 0 {
			r.movers = append(r.movers, m)
		}
	}
	for _, h := range r.hosts {
		if !r.empties(h) {
			continue
		}
		for _, p := range h.pods {
			if r.moves(p) {
				r.movers = append(r.movers, r.newMover(p))
			}
		}
	}
	r.demand = make([]amounts, len(r.hosts))
}

// strands says why the removal might leave the pod without a node, or returns "".
func (r *removal) strands(p *mover, pressed []bool) string {
	if r.evicts(p) {
		if p.unknown != "" {
			return p.unknown
		}
		return r.risk(p)
	}
	affected := p.wantsNode ||
		slices.ContainsFunc(p.options, func(h *host) bool { return p.spreadAllows(h) && (pressed[h.index] || r.hindered(p)) })
	if !affected {
		return ""
	}
	if risk := r.risk(p); risk != "" {
		return "it needs a node too, and without this one " + risk
	}
	return ""
}

// hindered reports whether a pod of the node could shut p out of a domain without sharing a node with it.
func (r *removal) hindered(p *mover) bool {
	return slices.ContainsFunc(r.node.pods, func(other *pod) bool {
		return other != p.pod && !other.stays && (slices.ContainsFunc(keysApart(p.pod, other), r.wide) ||
			slices.ContainsFunc(p.spreads, func(s spread) bool { return s.matches(other) }))
	})
}

// wide reports whether some domain of the topology key has several nodes.
func (r *removal) wide(key string) bool {
	if _, known := r.narrow[key]; !known {
		r.narrow[key] = r.perNode(key)
	}
	return !r.narrow[key]
}

// demandOn sums the requests of the movers that might land on the node.
func (r *removal) demandOn(h *host) amounts {
	if r.demand[h.index] == nil {
		sum := amounts{}
		for _, p := range r.movers {
			if p.reaches[h.index] {
				sum.add(p.requests)
			}
		}
		r.demand[h.index] = sum
	}
	return r.demand[h.index]
}

// Blocker says that a node waits for room for the pod.
func (m Misfit) Blocker() drain.Blocker {
	blocker := drain.Block(v1alpha1.CauseNoRoom, fmt.Sprintf("pod %s might not fit without this node: %s; add room for it", m.Pod, m.Reason))
	blocker.Object = "pod " + m.Pod
	return blocker
}
