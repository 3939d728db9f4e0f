package slots

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// ticket is what matters of a node for pacing.
type ticket struct {
	name, version string
	// waiting is set once the node shows that it waits for a slot. Until then it has an event of its own to come.
	waiting bool
	// granted is set by a claim alone. Active is no proof of one, since a label can be set by hand.
	granted bool
	// sealed is set if the node is, or may be by its next write.
	sealed bool
	standing
}

type standing struct {
	policy string
	// active nodes fill a slot, urgent ones too.
	active bool
	// queued nodes wait for nothing but a slot, as far as is known.
	queued    bool
	automatic bool
	since     time.Time
}

func ticketOf(node *corev1.Node) *ticket {
	state, unreadable := v1alpha1.ReadState(node)
	phase, cause := v1alpha1.PhaseOf(node), v1alpha1.BlockedBy(node)
	t := &ticket{name: node.Name, version: node.ResourceVersion, waiting: cause == v1alpha1.CauseConcurrency, sealed: v1alpha1.Sealed(node)}
	t.policy = node.Labels[v1alpha1.LabelPolicy]
	// After a cancel, the slot is free once the node has been put back.
	t.active = phase.Disruptive() || state.Phase.Disruptive()

	request := state.Request
	if request == nil && state.Removal != nil {
		request, t.automatic = &state.Removal.Request, state.Removal.Automatic
	}
	if request != nil {
		t.since = request.At
		t.queued = unreadable == nil && !t.active && phase == v1alpha1.PhaseTerminable &&
			(cause == "" || cause == v1alpha1.CauseConcurrency) && !v1alpha1.Urgent(node)
	}
	return t
}

// compare puts requests first, then the oldest.
func compare(a, b *ticket) int {
	switch {
	case a.automatic == b.automatic:
		return cmp.Or(a.since.Compare(b.since), cmp.Compare(a.name, b.name))
	case a.automatic:
		return 1
	}
	return -1
}

// pool is one policy's nodes.
type pool struct {
	size   int
	active sets.Set[string]
	queue  []*ticket // sorted
	// settings are those that a node last asked with; nil until one has.
	settings *v1alpha1.Settings
}

func newPool() *pool { return &pool{active: sets.New[string]()} }

func (p *pool) add(t *ticket) {
	p.size++
	if t.active {
		p.active.Insert(t.name)
	}
	if t.queued {
		p.queue = slices.Insert(p.queue, p.rank(t), t)
	}
}

func (p *pool) remove(t *ticket) {
	p.size--
	p.active.Delete(t.name)
	if t.queued {
		rank := p.rank(t)
		p.queue = slices.Delete(p.queue, rank, rank+1)
	}
}

// rank counts the queued nodes that are ahead of t, which need not be queued itself.
func (p *pool) rank(t *ticket) int {
	rank, _ := slices.BinarySearchFunc(p.queue, t, compare)
	return rank
}

// free counts the slots that neither our own count nor the live one shows as taken.
func (p *pool) free(live []string) int {
	if p.settings == nil {
		return 0
	}
	return max(p.settings.Slots(p.size)-p.active.Len()-sets.New(live...).Difference(p.active).Len(), 0)
}

// admits says yes again to a node that has been granted a slot, since its write may have failed.
func (p *pool) admits(t *ticket, live []string) bool { return t.granted || p.rank(t) < p.free(live) }

// head returns the queued nodes that there are slots for, and that were told to wait.
func (p *pool) head() []*ticket {
	return slices.DeleteFunc(slices.Clone(p.queue[:min(p.free(nil), len(p.queue))]), func(t *ticket) bool { return !t.waiting })
}
