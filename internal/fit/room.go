package fit

import (
	"cmp"
	"slices"
)

// keepsRoom reports whether the other pods cannot spoil every one of these nodes for the pod, by
// filling it or by putting a rival there. Each of the three arguments is enough by itself.
func (c *contest) keepsRoom(options hostSet) bool {
	for h := range options.all() {
		if c.unspoilable(h) {
			return true
		}
	}
	others := slices.DeleteFunc(slices.Clone(c.movers), func(other *mover) bool { return !other.reaches.overlaps(options) })
	return c.tooFew(others, options) || c.tooSmall(others, options)
}

// scarce reports whether the pods that can reach the node, the pod among them, want more than it has.
func (c *contest) scarce(h int, n *need) bool {
	if c.demand[h] == nil {
		c.demand[h] = Amounts{}
		for _, p := range c.movers {
			if p.reaches.has(h) {
				c.demand[h].Add(p.requests, len(p.names))
			}
		}
	}
	return c.demand[h][n.name]-n.amount > n.slack(h)
}

func (c *contest) contested(h int) bool {
	return slices.ContainsFunc(c.rivals, func(rival *mover) bool { return rival.reaches.has(h) })
}

// unspoilable reports whether the pod fits on the node even after everything that can go there has.
func (c *contest) unspoilable(h int) bool {
	return !c.contested(h) && !slices.ContainsFunc(c.pod.needs, func(n *need) bool { return c.scarce(h, n) })
}

// tooFew reports whether spoiling all the nodes takes more pods than there are. Each lands only once.
func (c *contest) tooFew(others []*mover, options hostSet) bool {
	left, sizes := 0, make([][]request, len(c.pod.needs))
	for _, other := range others {
		left += c.others(other)
	}
	for i, n := range c.pod.needs {
		sizes[i] = c.largestFirst(others, n)
	}
	for h := range options.all() {
		if left -= c.podsToSpoil(sizes, h); left < 0 {
			return true
		}
	}
	return false
}

// request is what each of a mover's other pods asks of one resource.
type request struct {
	*mover
	amount, pods int64
}

func (c *contest) largestFirst(others []*mover, n *need) []request {
	requests := make([]request, len(others))
	for i, other := range others {
		requests[i] = request{other, other.requests[n.name], int64(c.others(other))}
	}
	slices.SortFunc(requests, func(a, b request) int { return cmp.Compare(b.amount, a.amount) })
	return requests
}

// podsToSpoil is the least number of the others that can spoil the node: one rival, or the largest.
func (c *contest) podsToSpoil(sizes [][]request, h int) int {
	if c.contested(h) {
		return 1
	}
	least := int64(unbounded)
	for i, n := range c.pod.needs {
		slack, pods := n.slack(h), int64(0)
		for _, r := range sizes[i] {
			if !r.reaches.has(h) {
				continue
			}
			if r.amount*r.pods > slack {
				least = min(least, pods+slack/r.amount+1)
				break
			}
			slack, pods = slack-r.amount*r.pods, pods+r.pods
		}
	}
	return int(least)
}

// tooSmall reports whether the others, however they are divided, request too little to fill all the
// nodes that rivals leave. It covers what tooFew cannot: one large pod among many small ones.
func (c *contest) tooSmall(others []*mover, options hostSet) bool {
	spoiled := 0
	for _, rival := range c.rivals {
		if rival.reaches.overlaps(options) {
			spoiled += c.others(rival)
		}
	}
	for _, n := range c.pod.needs {
		spoiled += c.nodesFilled(c.largestFirst(others, n), options, n)
	}
	return spoiled < options.count()
}

// nodesFilled is the most nodes that the others can leave short of one resource. The few largest fill
// at most one each, and the rest no more than their sum can. That holds for any few, so the least counts.
func (c *contest) nodesFilled(others []request, options hostSet, n *need) int {
	var costs []int64
	for h := range options.all() {
		if c.scarce(h, n) {
			costs = append(costs, n.slack(h)+1)
		}
	}
	slices.Sort(costs)
	var rest int64
	for _, r := range others {
		rest += r.amount * r.pods
	}
	most, few := within(costs, rest), 0
	for _, r := range others {
		for range r.pods {
			if few, rest = few+1, rest-r.amount; few >= most {
				return most
			}
			most = min(most, few+within(costs, rest))
		}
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
