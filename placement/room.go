package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// keepsRoom reports whether the other movers cannot spoil every one of these nodes for the pod, by
// filling it or by putting a rival there. Each of the three arguments is enough by itself.
func (c *contest) keepsRoom(options []*host) bool {
	if slices.ContainsFunc(options, c.unspoilable) {
		return true
	}
	var others []*mover
	for _, other := range c.movers {
		if other != c.pod && other.reachesAny(options) {
			others = append(others, other)
		}
	}
	return c.tooFew(others, options) || c.tooSmall(others, options)
}

func (p *mover) reachesAny(hosts []*host) bool {
	return slices.ContainsFunc(hosts, func(h *host) bool { return p.reaches[h.index] })
}

// slack is how much of a resource others can take on the node, and still leave enough for the pod.
func (c *contest) slack(h *host, name corev1.ResourceName) int64 {
	return h.free[name] - c.pod.requests[name]
}

// scarce reports whether the movers that can reach the node, the pod among them, want more than it has.
func (c *contest) scarce(h *host, name corev1.ResourceName) bool {
	return c.demandOn(h)[name] > h.free[name]
}

func (c *contest) contested(h *host) bool {
	return slices.ContainsFunc(c.rivals, func(rival *mover) bool { return rival.reaches[h.index] })
}

// unspoilable reports whether the pod fits on the node even after everything that can go there has.
func (c *contest) unspoilable(h *host) bool {
	for name := range c.pod.requests {
		if c.scarce(h, name) {
			return false
		}
	}
	return !c.contested(h)
}

// tooFew reports whether spoiling all the nodes takes more pods than there are. Each lands only once.
func (c *contest) tooFew(others []*mover, options []*host) bool {
	left := len(others)
	for _, h := range options {
		if left -= c.podsToSpoil(others, h); left < 0 {
			return true
		}
	}
	return false
}

// podsToSpoil is the least number of the others that can spoil the node: one rival, or the largest.
func (c *contest) podsToSpoil(others []*mover, h *host) int {
	if c.contested(h) {
		return 1
	}
	least := unbounded
	var sizes []int64
	for name := range c.pod.requests {
		if !c.scarce(h, name) {
			continue
		}
		sizes = sizes[:0]
		for _, other := range others {
			if other.reaches[h.index] {
				sizes = append(sizes, other.requests[name])
			}
		}
		slices.Sort(sizes)
		slices.Reverse(sizes)
		least = min(least, within(sizes, c.slack(h, name))+1)
	}
	return least
}

// tooSmall reports whether the others, however they are divided, request too little to fill all the
// nodes that rivals leave. It covers what tooFew cannot: one large pod among many small ones.
func (c *contest) tooSmall(others []*mover, options []*host) bool {
	spoiled := 0
	for _, rival := range c.rivals {
		if rival.reachesAny(options) {
			spoiled++
		}
	}
	for name := range c.pod.requests {
		spoiled += c.nodesFilled(others, options, name)
	}
	return spoiled < len(options)
}

// nodesFilled is the most nodes that the others can leave short of one resource. The few largest fill
// at most one each, and the rest no more than their sum can. That holds for any few, so the least counts.
func (c *contest) nodesFilled(others []*mover, options []*host, name corev1.ResourceName) int {
	var costs, sizes []int64
	for _, h := range options {
		if c.scarce(h, name) {
			costs = append(costs, c.slack(h, name)+1)
		}
	}
	var rest int64
	for _, other := range others {
		sizes = append(sizes, other.requests[name])
		rest += other.requests[name]
	}
	slices.Sort(costs)
	slices.Sort(sizes)
	most := within(costs, rest)
	for few := 1; few < most && few <= len(sizes); few++ {
		rest -= sizes[len(sizes)-few]
		most = min(most, few+within(costs, rest))
	}
	return most
}

// within is how many of the leading sizes add up to no more than the limit.
func within(sizes []int64, limit int64) int {
	for i, size := range sizes {
		if limit -= size; limit < 0 {
			return i
		}
	}
	return len(sizes)
}
