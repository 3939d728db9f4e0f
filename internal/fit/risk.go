package fit

import (
	"cmp"
	"iter"
	"maps"
	"slices"
)

const (
	riskRoom   = "other pods that have to move may take its place first"
	riskApart  = "pod anti-affinity with other pods that have to move may leave it no node"
	riskSpread = "its topology spread constraint may leave it no node"
)

// contest is one pod against all the other moving pods, which go first and land as badly for it as they can.
type contest struct {
	*removal
	pod *mover
	// rivals cannot share a node with the pod.
	rivals []*mover
}

// others counts the mover's pods, but for the one in question.
func (c *contest) others(m *mover) int {
	if m == c.pod {
		return len(m.names) - 1
	}
	return len(m.names)
}

// fence is a rule by which other pods can shut the pod out of a whole topology domain.
type fence struct {
	*topology
	risk string
	// survives reports whether one of these domains is sure to stay open.
	survives func(usable []int) bool
}

// risk says why one of the mover's pods might find no node, or returns "" if each is sure to find one.
func (r *removal) risk(p *mover) string {
	if p.refusal != "" {
		return p.refusal
	}
	c := &contest{removal: r, pod: p}
	options, fences := p.options, c.antiAffinityFences()
	for _, s := range p.spreads {
		arrivals := 0
		for _, other := range r.movers {
			if s.matches(other.shape) && !other.reaches.empty() {
				arrivals += c.others(other)
			}
		}
		if options = r.copyOf(options).keep(s.labelled); arrivals == 0 {
			options.keep(s.allowed)
		} else {
			fences = append(fences, fence{s.topology, riskSpread, func(usable []int) bool { return s.survives(usable, arrivals) }})
		}
	}
	if options.empty() {
		return riskSpread
	}
	// Zones before nodes: a fence is judged inside each domain of those before it.
	slices.SortStableFunc(fences, func(a, b fence) int { return cmp.Compare(len(a.members), len(b.members)) })
	return c.riskAmong(options, fences)
}

// antiAffinityFences also finds the rivals.
func (c *contest) antiAffinityFences() (fences []fence) {
	if !c.pod.keepsApart() {
		return nil
	}
	var apart map[string][]*mover
	for _, other := range c.movers {
		if c.others(other) == 0 {
			continue
		}
		rival := c.pod.sharesPortWith(other.shape)
		for _, key := range keysApart(c.pod.shape, other.shape) {
			if !c.wide(key) {
				rival = true
				continue
			}
			if apart == nil {
				apart = map[string][]*mover{}
			}
			apart[key] = append(apart[key], other)
		}
		if rival {
			c.rivals = append(c.rivals, other)
		}
	}
	if apart != nil {
		for _, key := range slices.Sorted(maps.Keys(apart)) {
			fences = append(fences, c.antiAffinityFence(c.topology(key), apart[key]))
		}
	}
	return fences
}

// antiAffinityFence lets each of the others close one domain that it can reach.
func (c *contest) antiAffinityFence(t *topology, others []*mover) fence {
	reached, placeable := c.newSet(), 0
	for _, other := range others {
		if reached.addAll(other.reaches); !other.reaches.empty() {
			placeable += c.others(other)
		}
	}
	return fence{t, riskApart, func(usable []int) bool {
		return len(usable) > placeable || slices.ContainsFunc(usable, func(domain int) bool { return !t.sets[domain].overlaps(reached) })
	}}
}

// riskAmong is the risk that none of these nodes is left for the pod. A domain is usable if it is sure
// to keep a node, the first fence aside; the pod is safe if that fence cannot close all usable domains.
func (c *contest) riskAmong(options hostSet, fences []fence) string {
	if c.outnumbers(options, fences) {
		return ""
	}
	if len(fences) == 0 {
		if c.keepsRoom(options) {
			return ""
		}
		return riskRoom
	}
	f := fences[0]
	if outside := options.clone().removeAll(f.labelled); !outside.empty() && c.riskAmong(outside, fences[1:]) == "" {
		return ""
	}
	var usable []int
	for domain, hosts := range f.split(options) {
		if c.riskAmong(hosts, fences[1:]) != "" {
			continue
		}
		// More usable domains never hurt, so there is no need to look at all of them.
		if usable = append(usable, domain); len(usable)&(len(usable)-1) == 0 && f.survives(usable) {
			return ""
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

// outnumbers settles most questions in a large cluster. Unless a fence spans several nodes, a node on which no other
// pod lands stays open, so it is enough to have more of those than there are other pods.
func (c *contest) outnumbers(options hostSet, fences []fence) bool {
	if slices.ContainsFunc(fences, fence.wide) {
		return false
	}
	if len(fences) > 0 {
		options = options.clone()
		for _, s := range c.pod.spreads {
			if !s.wide() {
				options.keep(s.allowed)
			}
		}
	}
	return options.count() >= c.moving
}

// split yields the hosts by domain.
func (t *topology) split(hosts hostSet) iter.Seq2[int, hostSet] {
	return func(yield func(int, hostSet) bool) {
		left := hosts.clone().keep(t.labelled)
		for h := range hosts.all() {
			if !left.has(h) {
				continue
			}
			domain := make(hostSet, len(hosts))
			t.addDomain(domain, h)
			if left.removeAll(domain); !yield(t.domainOf[h], domain.keep(hosts)) {
				return
			}
		}
	}
}
