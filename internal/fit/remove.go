package fit

import (
	"slices"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// Remove is Fit for an automatic removal, but lists only some of the misfits. If there are none, it takes the node out
// of the model and gives each of its pods a place, so that later questions are about the cluster without it.
func (m *Model) Remove(node string) []Misfit {
	h, known := m.byName[node]
	if !known || !m.roles[target].has(h) {
		return m.Fit(node, true)
	}
	r := m.newRemoval(h, true)
	if misfits := r.misfits(true); len(misfits) > 0 {
		return misfits
	}
	m.roles[target].remove(h)
	m.removed.add(h)
	m.serving[m.hosts[h].Labels[v1alpha1.LabelPolicy]]--
	m.relate() // which must not count the places below twice
	for i, p := range r.movers {
		if p.origin != evicted {
			continue
		}
		for nth := range p.names {
			// The pods placed since may have closed some of its options.
			if (p.keepsApart() || len(p.spreads) > 0) && (nth > 0 || slices.ContainsFunc(r.movers[:i], p.mindsPodsOf)) {
				p = r.newMover(p.group)
			}
			r.place(p)
		}
	}
	return nil
}

// mindsPodsOf reports whether the other's pods can keep the mover off a node that has room for it.
func (m *mover) mindsPodsOf(other *mover) bool {
	return m.sharesPortWith(other.shape) || len(keysApart(m.shape, other.shape)) > 0 ||
		slices.ContainsFunc(m.spreads, func(s spread) bool { return s.matches(other.shape) })
}

// place puts one of the mover's pods on the first host that takes it.
func (r *removal) place(p *mover) {
	hosts := r.allowed(p)
	for _, n := range p.needs {
		hosts.keep(n.now)
	}
	for h := range hosts.all() {
		for _, n := range p.needs {
			n.take(h)
		}
		p.placed = append(p.placed, placement{host: h})
		r.receivers.add(h)
		return
	}
}

// Receives reports whether Remove has given a pod a place on the node.
func (m *Model) Receives(node string) bool {
	h, known := m.byName[node]
	return known && m.receivers.has(h)
}

// Assume counts the node as terminable or, with draining, as draining, though the Index does not show that yet.
// Call it before any question.
func (m *Model) Assume(node string, draining bool) {
	h, known := m.byName[node]
	if !known {
		return
	}
	if m.roles[target].has(h) {
		m.serving[m.hosts[h].Labels[v1alpha1.LabelPolicy]]--
	}
	for r := range m.roles {
		m.roles[r].set(h, (role(r) == emptying && draining) || (role(r) == queued && !draining))
	}
}

// InService reports whether the node takes pods.
func (m *Model) InService(node string) bool {
	h, known := m.byName[node]
	return known && m.roles[target].has(h)
}
