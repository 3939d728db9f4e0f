package placement

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"github.com/sundown-dev/sundown/drain"
)

// spread is a DoNotSchedule topology spread constraint, with the moving pods taken away.
type spread struct {
	term
	// counts has the matching pods of every eligible domain. A cordoned node is still a domain.
	counts map[string]int
	// lead is how far a domain may be ahead of the emptiest one, and still take the pod.
	lead int
	// fromZero is set if there are fewer domains than minDomains: the emptiest then counts as 0.
	fromZero bool
	// least is the count of the emptiest domain.
	least int
}

func (r *removal) spreadsOf(p *pod) ([]spread, error) {
	hard := slices.DeleteFunc(slices.Clone(p.Spec.TopologySpreadConstraints), func(c corev1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable != corev1.DoNotSchedule
	})
	var spreads []spread
	for _, c := range hard {
		selector, err := spreadSelector(p, c)
		if err != nil {
			return nil, err
		}
		s := spread{
			term:   term{key: c.TopologyKey, selector: selector, namespaces: []string{p.Namespace}},
			counts: map[string]int{}, lead: int(c.MaxSkew),
		}
		if s.matches(p) {
			s.lead--
		}
		if selector.Empty() {
			s.selector = labels.Nothing() // The scheduler counts no pods for an empty selector.
		}
		eligible := r.eligible(p, c, hard)
		for _, h := range r.hosts {
			if eligible[h.index] {
				s.counts[h.Labels[s.key]] = 0
			}
		}
		for other := range r.matching(s.term) {
			if eligible[other.host.index] && !other.terminating() && !r.moves(other) {
				s.counts[other.host.Labels[s.key]]++
			}
		}
		s.fromZero = len(s.counts) < int(ptr.Deref(c.MinDomains, 1))
		s.least = s.emptiestBut(nil)
		spreads = append(spreads, s)
	}
	return spreads, nil
}

func spreadSelector(p *pod, c corev1.TopologySpreadConstraint) (labels.Selector, error) {
	selector := c.LabelSelector.DeepCopy()
	for _, key := range c.MatchLabelKeys {
		if value, ok := p.Labels[key]; ok && selector != nil {
			selector.MatchExpressions = append(selector.MatchExpressions,
				metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{value}})
		}
	}
	return metav1.LabelSelectorAsSelector(selector)
}

// eligible tells, by index, the nodes that count for one of the pod's constraints.
func (r *removal) eligible(p *pod, c corev1.TopologySpreadConstraint, all []corev1.TopologySpreadConstraint) []bool {
	honourAffinity := ptr.Deref(c.NodeAffinityPolicy, corev1.NodeInclusionPolicyHonor) == corev1.NodeInclusionPolicyHonor
	honourTaints := ptr.Deref(c.NodeTaintsPolicy, corev1.NodeInclusionPolicyIgnore) == corev1.NodeInclusionPolicyHonor
	affinity := nodeaffinity.GetRequiredNodeAffinity(p.Pod)
	tolerations := &corev1.Pod{Spec: corev1.PodSpec{Tolerations: p.Spec.Tolerations}}
	eligible := make([]bool, len(r.hosts))
	for _, h := range r.hosts {
		selected, _ := affinity.Match(h.Node) // An affinity that does not parse selects nothing.
		unlabelled := slices.ContainsFunc(all, func(c corev1.TopologySpreadConstraint) bool {
			return !metav1.HasLabel(h.ObjectMeta, c.TopologyKey)
		})
		eligible[h.index] = !unlabelled && (selected || !honourAffinity) &&
			(!honourTaints || drain.Admits(r.taintsOf(h), tolerations))
	}
	return eligible
}

// taintsOf is a node with nothing but the taints that h will have during the drain.
func (r *removal) taintsOf(h *host) *corev1.Node {
	taints := h.Spec.Taints
	if h == r.node || h.Spec.Unschedulable {
		taints = append(slices.Clip(taints), corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	return &corev1.Node{Spec: corev1.NodeSpec{Taints: taints}}
}

// unbounded stands for a count that no number of pods reaches. Sums of it do not overflow.
const unbounded = math.MaxInt32 / 4

// emptiestBut is the lowest count outside the given domains.
func (s spread) emptiestBut(except map[string]bool) int {
	if s.fromZero {
		return 0
	}
	least := unbounded
	for value, n := range s.counts {
		if !except[value] {
			least = min(least, n)
		}
	}
	return least
}

// allows reports whether the pod could go to the node if no other pod moved first.
func (s spread) allows(h *host) bool {
	value, ok := h.Labels[s.key]
	return ok && s.counts[value]-s.least <= s.lead
}

// survives reports whether one of the usable domains still takes the pod, wherever so many matching
// pods land. The emptiest domain always does, so they must lift every usable one too far above the
// emptiest of the rest.
func (s spread) survives(usable map[string]bool, arrivals int) bool {
	closedAt := s.emptiestBut(usable) + s.lead + 1
	for value := range usable {
		if arrivals -= max(0, closedAt-s.counts[value]); arrivals < 0 {
			return true
		}
	}
	return false
}
