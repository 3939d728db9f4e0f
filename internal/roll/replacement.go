package roll

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/fit"
	"github.com/sundown-dev/sundown/internal/trigger"
)

// This file says which node can replace which.

// isNewFor reports whether the node came after the entry's drain began. A creation time is in whole seconds, so the
// entry lists the nodes that came earlier in that second.
func isNewFor(entry *v1alpha1.RolledNode, node *corev1.Node) bool {
	return node.UID != entry.UID && !node.CreationTimestamp.Time.Before(entry.DrainStarted.Truncate(time.Second)) &&
		!slices.Contains(entry.NotReplacedBy, node.UID)
}

// judge has what it takes to tell whether a node is fit to replace another.
type judge struct {
	now    metav1.Time
	policy *v1alpha1.TerminationPolicy
}

// matchesToo spares a replacement that was accepted and has only grown old since.
func (j judge) matchesToo(entry *v1alpha1.RolledNode, node *corev1.Node) bool {
	t, accepted := trigger.Named(j.policy, entry.Trigger), entry.ReplacedBy != nil && entry.ReplacedBy.UID == node.UID
	return t != nil && (!accepted || t.OlderThan == "") && trigger.Matches(j.now.Time, t, node)
}

// whyUnfit says what keeps the node from taking the pods that the entry's did, or returns "".
func (j judge) whyUnfit(entry *v1alpha1.RolledNode, node *corev1.Node) string {
	switch {
	case !v1alpha1.NodeReady(node):
		return "is not Ready"
	case node.Spec.Unschedulable:
		return "is cordoned"
	case j.matchesToo(entry, node):
		return "matches trigger " + entry.Trigger + " too"
	}
	for _, taint := range node.Spec.Taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && !slices.Contains(entry.Taints, taint.Key) {
			return "has the taint " + taint.Key
		}
	}
	return ""
}

// poolTaints are the keys of the taints that the node has by design, and not for its start-up or its condition.
func poolTaints(node *corev1.Node) (keys []string) {
	for _, taint := range node.Spec.Taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && fit.Lasting(&taint) && !v1alpha1.InDomain(taint.Key) {
			keys = append(keys, taint.Key)
		}
	}
	return keys
}

// IsFailedReplacement reports whether the node has come for a replacement that is or will be owed, and does not work. Its removal
// must neither wait for that replacement nor be owed a second. A Ready node with pods works for something, whatever its taints.
func IsFailedReplacement(now time.Time, policy *v1alpha1.TerminationPolicy, node *corev1.Node, hasPods bool) bool {
	j, roll := judge{now: metav1.NewTime(now), policy: policy}, policy.Status.Roll
	if !roll.Running() || (hasPods && v1alpha1.NodeReady(node) && !node.Spec.Unschedulable) {
		return false
	}
	failed, awaited := false, false
	for i := range roll.Nodes {
		entry := &roll.Nodes[i]
		if entry.ReplacedBy != nil && entry.ReplacedBy.UID == node.UID {
			return j.whyUnfit(entry, node) != "" // the account may not show that yet
		}
		// A later node may have taken the entry that it came for, and left its own open.
		failed = failed || (isNewFor(entry, node) && j.whyUnfit(entry, node) != "")
		awaited = awaited || (entry.NeedsReplacement && entry.ReplacedBy == nil)
	}
	return failed && awaited
}

// hasGone ends what is said of a replacement that has come and gone. That stays until another node joins.
const hasGone = ", has gone"

// matching gives as many entries as it can a node of their own.
type matching struct {
	judge
	nodes []*corev1.Node
	// replaces has, for each node, its entry or nil.
	replaces []*v1alpha1.RolledNode
	tried    []bool
}

// assign may take another entry's node, if a free one suits that. Otherwise a slow replacement, which is too old for every
// later drain, would find its own entry taken by a quicker one.
func (m *matching) assign(entry *v1alpha1.RolledNode) bool {
	for _, free := range []bool{true, false} {
		for i, node := range m.nodes {
			if m.tried[i] || (m.replaces[i] == nil) != free || !isNewFor(entry, node) || m.whyUnfit(entry, node) != "" {
				continue
			}
			if m.tried[i] = true; free || m.assign(m.replaces[i]) {
				m.replaces[i], entry.ReplacedBy = entry, &v1alpha1.NodeReference{Name: node.Name, UID: node.UID}
				return true
			}
		}
	}
	return false
}

// match finds replacements among the new nodes for the entries, whose nodes have all gone. It returns the nodes that are left over.
func (j judge) match(entries []*v1alpha1.RolledNode, nodes []*corev1.Node) (spare []*corev1.Node) {
	slices.SortFunc(nodes, func(a, b *corev1.Node) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	m := matching{judge: j, nodes: nodes, replaces: make([]*v1alpha1.RolledNode, len(nodes)), tried: make([]bool, len(nodes))}
	at := make(map[v1alpha1.NodeReference]int, len(nodes))
	for i, node := range nodes {
		at[v1alpha1.NodeReference{Name: node.Name, UID: node.UID}] = i
	}
	var open []*v1alpha1.RolledNode
	for _, entry := range entries {
		if by := entry.ReplacedBy; by != nil {
			if i, present := at[*by]; present && j.whyUnfit(entry, nodes[i]) == "" {
				m.replaces[i] = entry
				continue
			}
			entry.ReplacedBy, entry.Missing = nil, "its replacement, "+by.Name+hasGone
		}
		open = append(open, entry)
	}
	for _, entry := range open {
		// What led nowhere for one entry leads nowhere for the next, until something changes.
		if m.assign(entry) {
			clear(m.tried)
		}
	}
	for i, node := range nodes {
		if m.replaces[i] == nil {
			spare = append(spare, node)
		}
	}
	return spare
}
