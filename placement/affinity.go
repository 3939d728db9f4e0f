package placement

import (
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// term is a required pod affinity or anti-affinity term.
type term struct {
	key           string
	selector      labels.Selector
	namespaces    []string
	allNamespaces bool
	// guessed is set if the term could not be read exactly: namespaces and their labels are not watched.
	guessed bool
}

// termsOf reads what it cannot evaluate on the safe side: as matching more pods if the terms repel,
// and fewer if they attract. The API server has already merged matchLabelKeys into the selectors.
func termsOf(owner *corev1.Pod, specs []corev1.PodAffinityTerm, repel bool) []term {
	var terms []term
	for _, spec := range specs {
		t := term{key: spec.TopologyKey, namespaces: spec.Namespaces}
		if s := spec.NamespaceSelector; s != nil {
			t.guessed = len(s.MatchLabels)+len(s.MatchExpressions) > 0
			t.allNamespaces = repel || !t.guessed
		} else if len(t.namespaces) == 0 {
			t.namespaces = []string{owner.Namespace}
		}
		var err error
		if t.selector, err = metav1.LabelSelectorAsSelector(spec.LabelSelector); err != nil {
			t.selector, t.guessed = labels.Nothing(), true
			if repel {
				t.selector = labels.Everything()
			}
		}
		terms = append(terms, t)
	}
	return terms
}

func antiAffinityOf(pod *corev1.Pod) []term {
	if a := pod.Spec.Affinity; a != nil && a.PodAntiAffinity != nil {
		return termsOf(pod, a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, true)
	}
	return nil
}

func affinityOf(pod *corev1.Pod) []term {
	if a := pod.Spec.Affinity; a != nil && a.PodAffinity != nil {
		return termsOf(pod, a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution, false)
	}
	return nil
}

func (t term) covers(namespace string) bool {
	return t.allNamespaces || slices.Contains(t.namespaces, namespace)
}

func (t term) matches(p *pod) bool {
	return t.covers(p.Namespace) && t.selector.Matches(labels.Set(p.Labels))
}

// matching yields the bound pods that the term selects.
func (m *Model) matching(t term) iter.Seq[*pod] {
	return func(yield func(*pod) bool) {
		for namespace, pods := range m.bound {
			if !t.covers(namespace) {
				continue
			}
			for _, p := range pods {
				if t.matches(p) && !yield(p) {
					return
				}
			}
		}
	}
}

// keysApart lists the topology keys over which either pod refuses the other.
func keysApart(a, b *pod) []string {
	var keys []string
	for _, pair := range [][2]*pod{{a, b}, {b, a}} {
		for _, t := range pair[0].repels {
			if t.matches(pair[1]) && !slices.Contains(keys, t.key) {
				keys = append(keys, t.key)
			}
		}
	}
	return keys
}

// domains is a set of topology domains: label values, by label key.
type domains map[string]map[string]bool

func (d domains) add(key string, h *host) {
	if value, ok := h.Labels[key]; ok {
		if d[key] == nil {
			d[key] = map[string]bool{}
		}
		d[key][value] = true
	}
}

func (d domains) has(key string, h *host) bool {
	value, ok := h.Labels[key]
	return ok && d[key][value]
}

func (d domains) contain(h *host) bool {
	for key := range d {
		if d.has(key, h) {
			return true
		}
	}
	return false
}

// repelled finds the domains that anti-affinity, its own or another's, closes to the pod: now, and
// still when terminating pods have gone.
func (r *removal) repelled(p *pod) (now, soon domains) {
	now, soon = domains{}, domains{}
	closeAround := func(other *pod, key string) {
		if r.moves(other) {
			return
		}
		now.add(key, other.host)
		if !other.terminating() {
			soon.add(key, other.host)
		}
	}
	for _, t := range p.repels {
		for other := range r.matching(t) {
			closeAround(other, t.key)
		}
	}
	for _, other := range r.repelling {
		for _, t := range other.repels {
			if t.matches(p) {
				closeAround(other, t.key)
			}
		}
	}
	return now, soon
}

// attracted returns a test for the nodes that are sure to satisfy the pod's affinity. Only pods that
// are going nowhere count and, as in the scheduler, only those that match every term.
func (r *removal) attracted(p *mover) func(*host) bool {
	terms := p.attracts
	if len(terms) == 0 {
		return func(*host) bool { return true }
	}
	wanted := func(other *pod) bool {
		return !slices.ContainsFunc(terms, func(t term) bool { return !t.matches(other) })
	}
	// A pod that wants to be near its own kind, and is the only one, may go anywhere.
	alone := wanted(p.pod) && !p.guessesAffinity() &&
		!slices.ContainsFunc(r.unscheduled, func(other *pod) bool { return other != p.pod && wanted(other) })
	near := domains{}
	for other := range r.matching(terms[0]) {
		if other == p.pod || !wanted(other) {
			continue
		}
		alone = false
		if other.host != r.node && other.host.role != queued && other.host.role != emptying && !other.terminating() {
			for _, t := range terms {
				near.add(t.key, other.host)
			}
		}
	}
	return func(h *host) bool {
		for _, t := range terms {
			if _, labelled := h.Labels[t.key]; !labelled || !alone && !near.has(t.key, h) {
				return false
			}
		}
		return true
	}
}

func (p *mover) guessesAffinity() bool {
	return slices.ContainsFunc(p.attracts, func(t term) bool { return t.guessed })
}
