package placement

import (
	"cmp"
	"maps"
	"slices"
)

const (
	riskRoom   = "other pods that have to move may take its place first"
	riskApart  = "pod anti-affinity with other pods that have to move may leave it no node"
	riskSpread = "its topology spread constraint may leave it no node"
)

// contest is one pod against all the other movers, which go first and land as badly for it as they can.
type contest struct {
	*removal
	pod *mover
	// rivals cannot share a node with the pod.
	rivals []*mover
}

// fence is a rule by which other movers can shut the pod out of a whole topology domain.
type fence struct {
	key  string
	risk string
	// survives reports whether one of these domains is sure to stay open.
	survives func(usable map[string]bool) bool
}

// risk says why the pod might find no node, or returns "" if it is sure to find one.
func (r *removal) risk(p *mover) string {
	if len(p.options) == 0 {
		return p.refusal
	}
	c := &contest{removal: r, pod: p}
	apart := map[string][]*mover{}
	for _, other := range r.movers {
		if other == p {
			continue
		}
		keys := keysApart(p.pod, other.pod)
		if p.sharesPortWith(other.pod) || slices.ContainsFunc(keys, func(key string) bool { return !r.wide(key) }) {
			c.rivals = append(c.rivals, other)
		}
		for _, key := range keys {
			if r.wide(key) {
				apart[key] = append(apart[key], other)
			}
		}
	}

	options := p.options
	var fences []fence
	for _, key := range slices.Sorted(maps.Keys(apart)) {
		fences = append(fences, r.antiAffinityFence(key, apart[key]))
	}
	for _, s := range p.spreads {
		arrivals := 0
		for _, other := range r.movers {
			if other != p && s.matches(other.pod) && slices.Contains(other.reaches, true) {
				arrivals++
			}
		}
		options = slices.DeleteFunc(slices.Clone(options), func(h *host) bool {
			_, labelled := h.Labels[s.key]
			return !labelled || arrivals == 0 && !s.allows(h)
		})
		if arrivals > 0 {
			fences = append(fences, fence{s.key, riskSpread, func(usable map[string]bool) bool { return s.survives(usable, arrivals) }})
		}
	}
	if len(options) == 0 {
		return riskSpread
	}
	// Zones before nodes: a fence is judged inside each domain of those before it.
	slices.SortStableFunc(fences, func(a, b fence) int { return cmp.Compare(r.rank(a), r.rank(b)) })
	return c.riskAmong(options, fences)
}

func (r *removal) rank(f fence) int {
	if r.wide(f.key) {
		return 0
	}
	return 1
}

// antiAffinityFence lets each of the others close one domain that it can reach.
func (r *removal) antiAffinityFence(key string, others []*mover) fence {
	reached := domains{}
	placeable := 0
	for _, other := range others {
		if slices.Contains(other.reaches, true) {
			placeable++
		}
		for _, h := range r.hosts {
			if other.reaches[h.index] {
				reached.add(key, h)
			}
		}
	}
	return fence{key, riskApart, func(usable map[string]bool) bool {
		for value := range usable {
			if !reached[key][value] {
				return true
			}
		}
		return len(usable) > placeable
	}}
}

// riskAmong is the risk that none of these nodes is left for the pod. A domain is usable if it is sure
// to keep a node, the first fence aside; the pod is safe if that fence cannot close all usable domains.
func (c *contest) riskAmong(options []*host, fences []fence) string {
	if len(fences) == 0 {
		if c.keepsRoom(options) {
			return ""
		}
		return riskRoom
	}
	f := fences[0]
	var outside []*host
	byDomain := map[string][]*host{}
	for _, h := range options {
		if value, ok := h.Labels[f.key]; ok {
			byDomain[value] = append(byDomain[value], h)
		} else {
			outside = append(outside, h)
		}
	}
	if len(outside) > 0 && c.riskAmong(outside, fences[1:]) == "" {
		return ""
	}
	usable := map[string]bool{}
	for value, hosts := range byDomain {
		if c.riskAmong(hosts, fences[1:]) == "" {
			usable[value] = true
		}
	}
	switch {
	case len(usable) == 0:
		return cmp.Or(c.riskAmong(options, fences[1:]), f.risk)
	case f.survives(usable):
		return ""
	}
	return f.risk
}
