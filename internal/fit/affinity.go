package fit

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// term is a required pod affinity or anti-affinity term.
type term struct {
	// id is the same for terms that select the same pods.
	id, key       string
	selector      labels.Selector
	namespaces    []string
	allNamespaces bool
	// guessed is set if the term could not be read exactly: namespaces and their labels are not watched.
	guessed bool
}

func (t term) withID() *term {
	// The selectors for everything and for nothing print alike.
	t.id = fmt.Sprint(t.namespaces, t.allNamespaces, t.selector.Empty(), t.selector.String())
	return &t
}

// termsOf reads what it cannot evaluate on the safe side: as matching more pods if the terms repel,
// and fewer if they attract. The API server has already merged matchLabelKeys into the selectors.
func termsOf(owner *corev1.Pod, specs []corev1.PodAffinityTerm, repel bool) []*term {
	var terms []*term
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
		terms = append(terms, t.withID())
	}
	return terms
}

func antiAffinityOf(pod *corev1.Pod) []*term {
	if a := pod.Spec.Affinity; a != nil && a.PodAntiAffinity != nil {
		return termsOf(pod, a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, true)
	}
	return nil
}

func affinityOf(pod *corev1.Pod) []*term {
	if a := pod.Spec.Affinity; a != nil && a.PodAffinity != nil {
		return termsOf(pod, a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution, false)
	}
	return nil
}

func (t *term) matches(s *shape) bool {
	return (t.allNamespaces || slices.Contains(t.namespaces, s.namespace)) && t.selector.Matches(labels.Set(s.labels))
}

// keysApart lists the topology keys over which either pod refuses the other.
func keysApart(a, b *shape) []string {
	var keys []string
	for _, pair := range [][2]*shape{{a, b}, {b, a}} {
		for _, t := range pair[0].repels {
			if t.matches(pair[1]) && !slices.Contains(keys, t.key) {
				keys = append(keys, t.key)
			}
		}
	}
	return keys
}

// repelled finds the hosts that anti-affinity, its own or another's, closes to the kind: now, and still when
// the pods that may be going have gone. They are nil if there is no such rule.
func (r *removal) repelled(k *kind) (now, soon hostSet) {
	if !r.repels && len(k.repels) == 0 {
		return nil, nil
	}
	if r.relate(); len(k.repels)+len(k.repelledBy) == 0 {
		return nil, nil
	}
	now, soon = r.copyOf(r.none), r.copyOf(r.none)
	closeAround := func(others []*kind, key string) {
		domains := r.topology(key)
		for _, other := range others {
			for _, p := range other.placed {
				if r.moves(other, p) {
					continue
				}
				if domains.addDomain(now, p.host); !p.terminating && (other.stays || !r.roles[closed].has(p.host)) {
					domains.addDomain(soon, p.host)
				}
			}
		}
	}
	for _, t := range k.repels {
		closeAround(r.matching(t), t.key)
	}
	for _, by := range k.repelledBy {
		closeAround(by.holders, by.key)
	}
	return now, soon
}

// attracted returns the hosts that are sure to satisfy the kind's affinity, and whether a pod that it wants is on
// the node in question. Only pods that are going nowhere count and, as in the scheduler, only those that match every term.
func (r *removal) attracted(k *kind) (hosts hostSet, wantsOneHere bool) {
	wanted := func(other *kind) bool {
		return !slices.ContainsFunc(k.attracts, func(t *term) bool { return !t.matches(other.shape) })
	}
	friends, found := r.newSet(), 0
	for _, other := range r.matching(k.attracts[0]) {
		if !wanted(other) {
			continue
		}
		found += len(other.placed) + other.unplaced
		for _, p := range other.placed {
			wantsOneHere = wantsOneHere || p.host == r.node
			if !p.terminating && !r.leaving.has(p.host) && !r.roles[queued].has(p.host) {
				friends.add(p.host)
			}
		}
	}
	// A pod that wants to be near its own kind, and is the only one, may go anywhere.
	alone := wanted(k) && found <= 1 && !k.guessesAffinity()
	hosts = r.topology(k.attracts[0].key).labelled.clone()
	for _, t := range k.attracts {
		domains, near := r.topology(t.key), r.newSet()
		for h := range friends.all() {
			domains.addDomain(near, h)
		}
		if hosts.keep(domains.labelled); !alone {
			hosts.keep(near)
		}
	}
	return hosts, wantsOneHere
}

func (s *shape) guessesAffinity() bool {
	return slices.ContainsFunc(s.attracts, func(t *term) bool { return t.guessed })
}
