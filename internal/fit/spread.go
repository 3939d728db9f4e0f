package fit

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

// spreadRule is a DoNotSchedule topology spread constraint.
type spreadRule struct {
	*term
	// lead is how far a domain may be ahead of the emptiest one, and still take the pod.
	lead, minDomains             int
	honourAffinity, honourTaints bool
}

func spreadRulesOf(pod *corev1.Pod) (rules []*spreadRule, err error) {
	for _, c := range pod.Spec.TopologySpreadConstraints {
		if c.WhenUnsatisfiable != corev1.DoNotSchedule {
			continue
		}
		selector, err := spreadSelector(pod, c)
		if err != nil {
			return nil, err
		}
		rule := &spreadRule{
			lead: int(c.MaxSkew), minDomains: int(ptr.Deref(c.MinDomains, 1)),
			honourAffinity: ptr.Deref(c.NodeAffinityPolicy, corev1.NodeInclusionPolicyHonor) == corev1.NodeInclusionPolicyHonor,
			honourTaints:   ptr.Deref(c.NodeTaintsPolicy, corev1.NodeInclusionPolicyIgnore) == corev1.NodeInclusionPolicyHonor,
		}
		if selector.Matches(labels.Set(pod.Labels)) {
			rule.lead--
		}
		if selector.Empty() {
			selector = labels.Nothing() // The scheduler counts no pods for an empty selector.
		}
		rule.term = term{key: c.TopologyKey, selector: selector, namespaces: []string{pod.Namespace}}.withID()
		rules = append(rules, rule)
	}
	return rules, nil
}

func spreadSelector(pod *corev1.Pod, c corev1.TopologySpreadConstraint) (labels.Selector, error) {
	selector := c.LabelSelector.DeepCopy()
	for _, key := range c.MatchLabelKeys {
		if value, ok := pod.Labels[key]; ok && selector != nil {
			selector.MatchExpressions = append(selector.MatchExpressions,
				metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{value}})
		}
	}
	return metav1.LabelSelectorAsSelector(selector)
}

// spread is the state of one constraint, with the moving pods taken away.
type spread struct {
	*spreadRule
	*topology
	// counts has the matching pods of each domain that has any, and domains counts the eligible ones.
	counts  []domainCount
	domains int
	// allowed are the hosts that would take the pod if no other moved first.
	allowed hostSet
}

type domainCount struct{ domain, pods int }

func (r *removal) spreadOf(k *kind, rule *spreadRule) spread {
	s, eligible := spread{spreadRule: rule, topology: r.topology(rule.key)}, r.eligible(k, rule)
	s.domains, s.allowed = s.domainsIn(eligible), r.copyOf(s.labelled)
	for _, other := range r.matching(rule.term) {
		s.counts = slices.Grow(s.counts, min(len(other.placed), len(s.members)-len(s.counts)))
		for _, p := range other.placed {
			if !eligible.has(p.host) || p.terminating || r.moves(other, p) {
				continue
			}
			domain := s.domainOf[p.host]
			if s.tally[domain]++; s.tally[domain] == 1 {
				s.counts = append(s.counts, domainCount{domain: domain})
			}
		}
	}
	for i, c := range s.counts {
		s.counts[i].pods, s.tally[c.domain] = s.tally[c.domain], 0
	}
	least, full := s.emptiestBut(nil), r.copyOf(r.none)
	for _, c := range s.counts {
		if c.pods-least > s.lead {
			s.addDomain(full, s.members[c.domain][0])
		}
	}
	s.allowed.removeAll(full)
	return s
}

// eligible returns the hosts that count for the constraint. A cordoned node does, unless taints are honoured.
func (r *removal) eligible(k *kind, rule *spreadRule) hostSet {
	eligible := r.copyOf(r.topology(rule.key).labelled)
	for _, other := range k.spreads {
		eligible.keep(r.topology(other.key).labelled)
	}
	if rule.honourAffinity {
		eligible.keep(k.selected)
	}
	if rule.honourTaints {
		if eligible.keep(k.tolerated); !tolerated(k.tolerations, []corev1.Taint{cordon}, nil) {
			eligible.removeAll(r.removed).remove(r.node)
		}
	}
	return eligible
}

// unbounded stands for a count that no number of pods reaches. Sums of it do not overflow.
const unbounded = math.MaxInt32 / 4

// emptiestBut is the lowest count outside the given domains, which must be eligible.
func (s spread) emptiestBut(except []int) int {
	least, withPods := unbounded, 0
	for _, c := range s.counts {
		if !slices.Contains(except, c.domain) {
			least, withPods = min(least, c.pods), withPods+1
		}
	}
	if s.domains < s.minDomains || withPods < s.domains-len(except) {
		return 0
	}
	return least
}

// survives reports whether one of the usable domains still takes the pod, wherever so many matching
// pods land. The emptiest domain always does, so they must lift every usable one too far above the
// emptiest of the rest.
func (s spread) survives(usable []int, arrivals int) bool {
	closedAt := s.emptiestBut(usable) + s.lead + 1
	for _, domain := range usable {
		if arrivals -= max(0, closedAt-s.podsIn(domain)); arrivals < 0 {
			return true
		}
	}
	return false
}

func (s spread) podsIn(domain int) int {
	if i := slices.IndexFunc(s.counts, func(c domainCount) bool { return c.domain == domain }); i >= 0 {
		return s.counts[i].pods
	}
	return 0
}
