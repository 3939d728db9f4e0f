package fit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// nodeRule is a filter that looks at nothing but a node's labels, name or taints.
type nodeRule struct {
	// id is the same for equal rules.
	id string
	// reads names what the rule looks at, and read returns that. Nodes that agree on it are tested once.
	reads  string
	read   func(*host) string
	passes func(*host) bool
}

// selectorRule is the pod's node selector and required node affinity.
func selectorRule(pod *corev1.Pod) *nodeRule {
	keys, byName := slices.Collect(maps.Keys(pod.Spec.NodeSelector)), false
	var required *corev1.NodeSelector
	if a := pod.Spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		required = a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
		for _, term := range required.NodeSelectorTerms {
			byName = byName || len(term.MatchFields) > 0
			for _, requirement := range term.MatchExpressions {
				keys = append(keys, requirement.Key)
			}
		}
	}
	slices.Sort(keys)
	keys = slices.Compact(keys)
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
	return &nodeRule{
		id: fmt.Sprint(pod.Spec.NodeSelector, required), reads: fmt.Sprint(keys, byName),
		read: func(h *host) (values string) {
			if byName {
				return h.Name
			}
			for _, key := range keys {
				if value, ok := h.Labels[key]; ok {
					values += key + "=" + value + ","
				}
			}
			return values
		},
		passes: func(h *host) bool {
			matches, err := affinity.Match(h.Node)
			return matches && err == nil
		},
	}
}

func tolerationRule(tolerations []corev1.Toleration) *nodeRule {
	id := "tolerations"
	for i := range tolerations {
		id += tolerations[i].String()
	}
	return &nodeRule{
		id: id, reads: "taints",
		read:   func(h *host) string { return h.taintsID },
		passes: func(h *host) bool { return tolerated(tolerations, h.taints, nil) },
	}
}

var cordon = corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}

// tolerated looks at the taints that counts accepts or, if that is nil, at all.
func tolerated(tolerations []corev1.Toleration, taints []corev1.Taint, counts func(*corev1.Taint) bool) bool {
	_, untolerated := helpers.FindMatchingUntoleratedTaint(logr.Discard(), taints, tolerations, counts, true)
	return !untolerated
}

// Lasting is false of the taints that go away by themselves: those for a node's conditions, and for its start-up.
func Lasting(taint *corev1.Taint) bool {
	return !slices.ContainsFunc([]string{
		"node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "node.cluster.x-k8s.io/uninitialized", "karpenter.sh/unregistered",
		"-taint.cluster-autoscaler.kubernetes.io/", "not-ready", "NotReady", "startup",
	}, func(part string) bool { return strings.Contains(taint.Key, part) })
}

// passing returns the hosts that pass the rule. The set is shared.
func (m *Model) passing(rule *nodeRule) hostSet {
	if set, known := m.rules[rule.id]; known {
		return set
	}
	if m.alike[rule.reads] == nil {
		groups := map[string][]int{}
		for i, h := range m.hosts {
			key := rule.read(h)
			groups[key] = append(groups[key], i)
		}
		m.alike[rule.reads] = slices.Collect(maps.Values(groups))
	}
	set := m.newSet()
	for _, group := range m.alike[rule.reads] {
		if rule.passes(m.hosts[group[0]]) {
			for _, h := range group {
				set.add(h)
			}
		}
	}
	m.rules[rule.id] = set
	return set
}
