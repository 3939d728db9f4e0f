package fit

import (
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// resourceColumn is one resource on every host.
type resourceColumn struct {
	name                       corev1.ResourceName
	free, stopping, expendable []int64
	// sizes are the requests that have been asked about, the smallest first.
	sizes []*need
}

// need is a request for one resource. The kinds that make it share one.
type need struct {
	*resourceColumn
	amount   int64
	preempts bool
	// now has the hosts with room for it, and soon those that have once terminating pods have gone.
	now, soon hostSet
}

func (m *Model) column(name corev1.ResourceName) *resourceColumn {
	if c := m.resources[name]; c != nil {
		return c
	}
	n := len(m.hosts)
	c := &resourceColumn{name: name, free: make([]int64, n), stopping: make([]int64, n), expendable: make([]int64, n)}
	driver, isAttachment := strings.CutPrefix(string(name), attachable)
	for i, h := range m.hosts {
		c.free[i], c.stopping[i], c.expendable[i] = h.free[name], h.stopping[name], h.expendable[name]
		if limit, limited := h.attachLimits[driver]; isAttachment && limited {
			c.free[i] += int64(limit)
		} else if isAttachment {
			c.free[i] = math.MaxInt32
		}
	}
	m.resources[name] = c
	return c
}

func (m *Model) needsOf(k *kind) []*need {
	if k.needs != nil {
		return k.needs
	}
	k.needs = make([]*need, len(k.requested))
	for i, name := range k.requested {
		k.needs[i] = m.needOf(name, k.requests[name], k.preempts)
	}
	return k.needs
}

func (m *Model) needOf(name corev1.ResourceName, amount int64, preempts bool) *need {
	c := m.column(name)
	i := c.firstOfAtLeast(amount)
	for ; i < len(c.sizes) && c.sizes[i].amount == amount; i++ {
		if c.sizes[i].preempts == preempts {
			return c.sizes[i]
		}
	}
	n := &need{resourceColumn: c, amount: amount, preempts: preempts, now: m.newSet(), soon: m.newSet()}
	for h := range m.hosts {
		n.measure(h)
	}
	c.sizes = slices.Insert(c.sizes, i, n)
	return n
}

func (c *resourceColumn) firstOfAtLeast(amount int64) int {
	return sort.Search(len(c.sizes), func(i int) bool { return c.sizes[i].amount >= amount })
}

// slack is how much others can take on the host, and still leave enough for this need.
func (n *need) slack(h int) int64 {
	if n.preempts {
		return n.free[h] + n.expendable[h] - n.amount
	}
	return n.free[h] - n.amount
}

func (n *need) measure(h int) {
	slack := n.slack(h)
	n.now.set(h, slack >= 0)
	n.soon.set(h, slack+n.stopping[h] >= 0)
}

// take measures again only the sizes that may have fitted on the host, and may no longer.
func (n *need) take(h int) {
	most := n.free[h] + n.expendable[h] + n.stopping[h]
	n.free[h] -= n.amount
	for _, other := range n.sizes[n.firstOfAtLeast(n.free[h]+1):] {
		if other.amount > most {
			break
		}
		other.measure(h)
	}
}

func (n *need) refusal() string {
	switch {
	case n.name == corev1.ResourcePods:
		return "every other node that suits it is at its limit of pods"
	case strings.HasPrefix(string(n.name), attachable):
		return "no other node that suits it can attach its volumes"
	}
	return fmt.Sprintf("no other node that suits it has enough free %s", n.name)
}
