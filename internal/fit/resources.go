package fit

import (
	"fmt"
	"math"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// resourceColumn is one resource on every host.
type resourceColumn struct {
	name                       corev1.ResourceName
	free, stopping, expendable []int64
	// taken lists the hosts on which Remove has taken some, in order.
	taken []int
	sizes map[size]*roomFor
}

// size is a request for one resource.
type size struct {
	amount   int64
	preempts bool
}

// roomFor has the hosts with room for one size: now, and once terminating pods have gone.
type roomFor struct {
	now, soon hostSet
	// seen is how much of the column's taken these reflect.
	seen int
}

// need is one of a kind's requests.
type need struct {
	*resourceColumn
	size
	room *roomFor
}

func (m *Model) column(name corev1.ResourceName) *resourceColumn {
	if c := m.resources[name]; c != nil {
		return c
	}
	n := len(m.hosts)
	c := &resourceColumn{name: name, free: make([]int64, n), stopping: make([]int64, n), expendable: make([]int64, n), sizes: map[size]*roomFor{}}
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

func (m *Model) needsOf(k *kind) []need {
	if k.needs != nil {
		return k.needs
	}
	for _, name := range k.requests.Names() {
		n := need{resourceColumn: m.column(name), size: size{k.requests[name], k.preempts}}
		if n.room = n.sizes[n.size]; n.room == nil {
			n.room = &roomFor{now: m.newSet(), soon: m.newSet(), seen: len(n.taken)}
			n.sizes[n.size] = n.room
			for h := range m.hosts {
				n.measure(h)
			}
		}
		k.needs = append(k.needs, n)
	}
	return k.needs
}

// slack is how much others can take on the host, and still leave enough for this need.
func (n need) slack(h int) int64 {
	if n.preempts {
		return n.free[h] + n.expendable[h] - n.amount
	}
	return n.free[h] - n.amount
}

func (n need) measure(h int) {
	slack := n.slack(h)
	n.room.now.set(h, slack >= 0)
	n.room.soon.set(h, slack+n.stopping[h] >= 0)
}

// hosts returns the shared sets of the hosts with room.
func (n need) hosts() (now, soon hostSet) {
	for ; n.room.seen < len(n.taken); n.room.seen++ {
		n.measure(n.taken[n.room.seen])
	}
	return n.room.now, n.room.soon
}

func (n need) take(h int) {
	n.free[h] -= n.amount
	n.taken = append(n.taken, h)
}

func (n need) refusal() string {
	switch {
	case n.name == corev1.ResourcePods:
		return "every other node that suits it is at its limit of pods"
	case strings.HasPrefix(string(n.name), attachable):
		return "no other node that suits it can attach its volumes"
	}
	return fmt.Sprintf("no other node that suits it has enough free %s", n.name)
}
