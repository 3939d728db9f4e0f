package fit

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// Model is the cluster at one moment. Making one costs a copy of the list of nodes; the rest is worked out
// when it is first needed, and kept.
type Model struct {
	hosts    []*host
	byName   map[string]int
	homeless []*host
	roles    [emptying + 1]hostSet
	// serving counts the targets, by policy.
	serving map[string]int
	repels  bool
	// shapes is about how many there are.
	shapes int
	// removed are the hosts that Remove has taken out, and receivers those that it has put their pods on.
	removed, receivers hostSet

	rules      map[string]hostSet
	alike      map[string][][]int
	topologies map[string]*topology
	resources  map[corev1.ResourceName]*resourceColumn
	kinds      map[*shape]*kind
	// allKinds has them in the order in which they were made, which is far quicker to walk than the map.
	allKinds []*kind
	related  *relations
	// waiting keeps the answers of othersWaiting.
	waiting map[bool][]group

	scratch
	// none is the empty set.
	none hostSet
}

// Model returns a snapshot. Remove puts pods on the spared nodes only if it must, and on the first of them last.
func (x *Index) Model(spared ...string) *Model {
	m := &Model{
		hosts: slices.Collect(maps.Values(x.hosts)), homeless: slices.Collect(maps.Values(x.homeless)),
		byName: make(map[string]int, len(x.hosts)), serving: map[string]int{}, shapes: len(x.shapes),
		rules: map[string]hostSet{}, alike: map[string][][]int{}, topologies: map[string]*topology{},
		resources: map[corev1.ResourceName]*resourceColumn{}, kinds: map[*shape]*kind{}, waiting: map[bool][]group{},
	}
	if len(spared) > 0 {
		rank := make(map[string]int, len(spared))
		for i, name := range spared {
			rank[name] = len(spared) - i
		}
		slices.SortFunc(m.hosts, func(a, b *host) int { return cmp.Or(rank[a.Name]-rank[b.Name], cmp.Compare(a.Name, b.Name)) })
	}
	m.removed, m.receivers, m.none = m.newSet(), m.newSet(), m.newSet()
	for i := range m.roles {
		m.roles[i] = m.newSet()
	}
	for i, h := range m.hosts {
		m.byName[h.Name], m.repels = i, m.repels || h.repels
		if m.roles[h.role].add(i); h.role == target {
			m.serving[h.Labels[v1alpha1.LabelPolicy]]++
		}
	}
	return m
}

func (m *Model) newSet() hostSet { return newHostSet(len(m.hosts)) }

// Node returns nil if the model has no such node.
func (m *Model) Node(name string) *corev1.Node {
	if h, ok := m.byName[name]; ok {
		return m.hosts[h].Node
	}
	return nil
}

// Nodes yields every node.
func (m *Model) Nodes() iter.Seq[*corev1.Node] {
	return func(yield func(*corev1.Node) bool) {
		for _, h := range m.hosts {
			if !yield(h.Node) {
				return
			}
		}
	}
}

// ServingBeside counts the policy's nodes, other than this one, that are Ready, schedulable and not leaving.
func (m *Model) ServingBeside(node, policy string) int {
	if h, ok := m.byName[node]; ok && m.roles[target].has(h) && m.hosts[h].Labels[v1alpha1.LabelPolicy] == policy {
		return m.serving[policy] - 1
	}
	return m.serving[policy]
}

// kind is a shape, and what one Model has worked out about it.
type kind struct {
	*shape
	selected, tolerated hostSet
	needs               []*need
	// These are set by relate.
	placed     []placement
	unplaced   int
	repelledBy []*repulsion
}

// placement is one pod on one host.
type placement struct {
	host        int
	terminating bool
}

func (m *Model) kindOf(s *shape) *kind {
	k := m.kinds[s]
	if k == nil {
		k = &kind{shape: s}
		m.kinds[s], m.allKinds = k, append(m.allKinds, k)
	}
	return k
}

// topology is how one node label divides the hosts into domains.
type topology struct {
	labelled hostSet
	// domainOf is -1 for a host without the label.
	domainOf []int
	members  [][]int
	// sets has the members as sets, if some domain has several. Otherwise the label is like the host name.
	sets []hostSet
	// tally is for counting by domain, and is all zero between uses.
	tally []int
}

func (t *topology) wide() bool { return t.sets != nil }

func (m *Model) topology(key string) *topology {
	if t := m.topologies[key]; t != nil {
		return t
	}
	t, domains := &topology{labelled: m.newSet(), domainOf: make([]int, len(m.hosts))}, map[string]int{}
	for i, h := range m.hosts {
		value, labelled := h.Labels[key]
		if t.domainOf[i] = -1; !labelled {
			continue
		}
		if _, known := domains[value]; !known {
			domains[value], t.members = len(t.members), append(t.members, nil)
		}
		t.labelled.add(i)
		t.domainOf[i], t.members[domains[value]] = domains[value], append(t.members[domains[value]], i)
	}
	if t.labelled.count() > len(t.members) {
		for _, members := range t.members {
			set := m.newSet()
			for _, h := range members {
				set.add(h)
			}
			t.sets = append(t.sets, set)
		}
	}
	m.topologies[key], t.tally = t, make([]int, len(t.members))
	return t
}

// addDomain adds to the set the domain that the host is in, if any.
func (t *topology) addDomain(set hostSet, h int) {
	switch domain := t.domainOf[h]; {
	case domain < 0:
	case t.wide():
		set.addAll(t.sets[domain])
	default:
		set.add(h)
	}
}

// domainsIn counts the domains that have one of the hosts, which must all have the label.
func (t *topology) domainsIn(hosts hostSet) (n int) {
	if !t.wide() {
		return hosts.count()
	}
	for _, set := range t.sets {
		if set.overlaps(hosts) {
			n++
		}
	}
	return n
}
