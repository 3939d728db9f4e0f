package placement

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"

	"github.com/sundown-dev/sundown/drain"
)

// mover is a pod that needs a node, and what is open to it before any other has moved.
type mover struct {
	*pod
	attracts []term
	spreads  []spread
	// unknown says what about the pod cannot be evaluated, if anything.
	unknown string
	// options are the targets that are sure to take it, spread aside. If there are none, refusal says why.
	options []*host
	refusal string
	// reaches tells, by index, the targets on which it might land. They include its options.
	reaches []bool
	// wantsNode is set if it could go to the node in question, were that to stay.
	wantsNode bool
}

// filter is one of the scheduler's tests of a node for a pod.
type filter struct {
	refusal string
	// sure passes the nodes that take the pod now, and maybe those that might while pods come and go.
	// A nil maybe is the same as sure.
	sure, maybe func(*host) bool
}

func (r *removal) newMover(p *pod) *mover {
	m := &mover{pod: p, attracts: affinityOf(p.Pod), reaches: make([]bool, len(r.hosts))}
	volumes, unbound := r.volumesOf(p)
	var err error
	m.spreads, err = r.spreadsOf(p)
	switch name := p.Spec.SchedulerName; {
	case name != "" && name != corev1.DefaultSchedulerName:
		m.unknown = fmt.Sprintf("it is placed by scheduler %q, whose rules are not known", name)
	case len(p.Spec.ResourceClaims) > 0:
		m.unknown = "it has resource claims, which cannot be evaluated"
	case err != nil:
		m.unknown = "the selector of its topology spread constraint is not valid"
	default:
		m.unknown = unbound
	}

	filters := r.filters(m, volumes)
	// The refusal is that of the node which came closest, so it does not depend on the order of nodes.
	furthest := -1
	for _, h := range r.hosts {
		// An automatic removal is asked about again when it is queued, and could still be called off.
		if h.role != target && (h != r.node || h.role != queued || !r.countQueued) {
			continue
		}
		failed := slices.IndexFunc(filters, func(f filter) bool { return !f.sure(h) })
		if h == r.node {
			m.wantsNode = failed < 0 && m.spreadAllows(h)
			continue
		}
		if failed < 0 {
			m.options = append(m.options, h)
		}
		furthest = max(furthest, failed)
		m.reaches[h.index] = failed < 0 || !slices.ContainsFunc(filters[failed:], func(f filter) bool { return f.rulesOut(h) })
	}
	m.refusal = "no other node is in service"
	if furthest >= 0 {
		m.refusal = filters[furthest].refusal
	}
	return m
}

func (f filter) rulesOut(h *host) bool {
	if f.maybe != nil {
		return !f.maybe(h)
	}
	return !f.sure(h)
}

func (p *mover) spreadAllows(h *host) bool {
	return !slices.ContainsFunc(p.spreads, func(s spread) bool { return !s.allows(h) })
}

func (r *removal) filters(p *mover, volumes []*corev1.PersistentVolume) []filter {
	filters := []filter{{
		refusal: "no other node matches its node selector, node affinity and tolerations",
		sure:    func(h *host) bool { return drain.Admits(h.Node, p.Pod) },
	}, {
		refusal: "no other node that suits it can reach its volumes",
		sure: func(h *host) bool {
			return !slices.ContainsFunc(volumes, func(v *corev1.PersistentVolume) bool {
				return volume.CheckNodeAffinity(v, h.Labels) != nil
			})
		},
	}}
	if len(p.ports) > 0 {
		filters = append(filters, filter{
			refusal: "its host port is taken on every other node that suits it",
			sure:    func(h *host) bool { return !slices.ContainsFunc(h.pods, p.sharesPortWith) },
			maybe: func(h *host) bool {
				return !slices.ContainsFunc(h.pods, func(other *pod) bool { return !other.terminating() && p.sharesPortWith(other) })
			},
		})
	}
	now, soon := r.repelled(p.pod)
	lonely := "no other node that suits it satisfies its pod affinity"
	if p.guessesAffinity() {
		lonely = "its pod affinity has a namespaceSelector or label selector that cannot be evaluated"
	}
	filters = append(filters, filter{
		refusal: "pod anti-affinity keeps it off every other node that suits it",
		sure:    func(h *host) bool { return !now.contain(h) },
		maybe:   func(h *host) bool { return !soon.contain(h) },
	}, filter{
		refusal: lonely,
		sure:    r.attracted(p),
		maybe:   func(*host) bool { return true }, // It may follow another moving pod.
	})
	for _, name := range p.requests.names() {
		need := p.requests[name]
		refusal := fmt.Sprintf("no other node that suits it has enough free %s", name)
		if name == corev1.ResourcePods {
			refusal = "every other node that suits it is at its limit of pods"
		}
		filters = append(filters, filter{
			refusal: refusal,
			sure:    func(h *host) bool { return h.free[name] >= need },
			maybe:   func(h *host) bool { return h.freeSoon[name] >= need },
		})
	}
	return filters
}

// volumesOf returns the volumes that the pod's replacement will use, and what is wrong if one is not known.
func (m *Model) volumesOf(p *pod) (volumes []*corev1.PersistentVolume, unknown string) {
	for _, name := range drain.ClaimsOf(p.Pod) {
		claim := m.claims[name]
		if claim == nil || m.volumes[claim.Spec.VolumeName] == nil {
			unknown = fmt.Sprintf("its claim %s is not bound to a volume, so where it can run is not known", name)
			continue
		}
		volumes = append(volumes, m.volumes[claim.Spec.VolumeName])
	}
	return volumes, unknown
}
