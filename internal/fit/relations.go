package fit

import (
	"maps"
	"slices"
	"unique"

	"k8s.io/apimachinery/pkg/selection"
)

// relations finds pods by their labels. It takes a look at every pod, so it is made only for a question that needs it.
type relations struct {
	withPorts []*kind
	byLabel   map[label][]*kind
	// selected keeps the answers of matching.
	selected map[string][]*kind
}

type label = unique.Handle[[2]string]

func labelOf(key, value string) label { return unique.Make([2]string{key, value}) }

// repulsion is an anti-affinity term, and the kinds that have it.
type repulsion struct {
	*term
	holders []*kind
}

func (m *Model) relate() *relations {
	if m.related != nil {
		return m.related
	}
	known := m.kinds
	m.kinds = make(map[*shape]*kind, m.shapes)
	maps.Copy(m.kinds, known)
	for i, h := range m.hosts {
		for _, p := range h.pods {
			k := m.kindOf(p.shape)
			k.placed = append(k.placed, placement{i, p.terminating})
		}
		for _, p := range slices.Concat(h.departed, h.unreplaced) {
			m.kindOf(p.shape)
		}
	}
	for _, h := range m.homeless {
		for _, p := range h.pods {
			m.kindOf(p.shape).unplaced++
		}
		for _, p := range h.unreplaced {
			m.kindOf(p.shape)
		}
	}
	r := &relations{byLabel: make(map[label][]*kind, len(m.kinds)), selected: map[string][]*kind{}}
	repulsions := map[[2]string]*repulsion{}
	for _, k := range m.allKinds {
		if len(k.ports) > 0 {
			r.withPorts = append(r.withPorts, k)
		}
		for _, l := range k.labelled {
			r.byLabel[l] = append(r.byLabel[l], k)
		}
		for _, t := range k.repels {
			id := [2]string{t.id, t.key}
			if repulsions[id] == nil {
				repulsions[id] = &repulsion{term: t}
			}
			repulsions[id].holders = append(repulsions[id].holders, k)
		}
	}
	m.related = r
	for _, repulsion := range repulsions {
		for _, k := range m.matching(repulsion.term) {
			k.repelledBy = append(k.repelledBy, repulsion)
		}
	}
	return r
}

// matching returns the kinds that the term selects.
func (m *Model) matching(t *term) []*kind {
	r := m.relate()
	kinds, known := r.selected[t.id]
	if known {
		return kinds
	}
	candidates := m.allKinds
	requirements, _ := t.selector.Requirements()
	for _, requirement := range requirements {
		if op := requirement.Operator(); op == selection.In || op == selection.Equals {
			var labelled []*kind
			for value := range requirement.Values() {
				labelled = append(labelled, r.byLabel[labelOf(requirement.Key(), value)]...)
			}
			if len(labelled) < len(candidates) {
				candidates = labelled
			}
		}
	}
	for _, k := range candidates {
		if t.matches(k.shape) {
			kinds = append(kinds, k)
		}
	}
	r.selected[t.id] = kinds
	return kinds
}
