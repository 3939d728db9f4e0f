package roll

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
)

// findReplacements matches the nodes that have gone with those that have come, and says what is still missing.
func (a *account) findReplacements() {
	var gone, unreplaced []*v1alpha1.RolledNode
	a.Leaving, a.Owed, a.OwedSince, a.PoolSize = 0, 0, nil, 0
	for i := range a.Nodes {
		if entry := &a.Nodes[i]; a.gone(entry) {
			gone = append(gone, entry)
		} else {
			a.Leaving++
			entry.ReplacedBy, entry.OwedSince, entry.Missing = nil, nil, ""
		}
	}
	var newcomers []*corev1.Node
	for _, node := range a.nodes {
		if !a.inPolicy(node) || v1alpha1.PhaseOf(node) == v1alpha1.PhaseTerminated || a.failed(node) {
			continue
		}
		// The first entry is the oldest.
		if a.PoolSize++; len(a.Nodes) > 0 && !removedOnPurpose(node) && !node.CreationTimestamp.Time.Before(a.Nodes[0].DrainStarted.Truncate(time.Second)) {
			newcomers = append(newcomers, node)
		}
	}
	spare := a.match(gone, newcomers)
	for _, entry := range gone {
		if entry.ReplacedBy != nil {
			entry.OwedSince, entry.Missing = nil, ""
			continue
		}
		entry.OwedSince, unreplaced = cmp.Or(entry.OwedSince, &a.now), append(unreplaced, entry)
		if a.Owed, a.PoolSize = a.Owed+1, a.PoolSize+1; a.OwedSince == nil || entry.OwedSince.Before(a.OwedSince) {
			a.OwedSince = entry.OwedSince
		}
	}
	for i := range a.Nodes {
		if entry := &a.Nodes[i]; entry.NeedsReplacement && !a.gone(entry) {
			unreplaced = append(unreplaced, entry)
		}
	}
	a.explain(unreplaced, spare)
}

// explain pairs the entries that have no replacement with the new nodes that are likely to become theirs. Such a
// node takes the place of one that is counted in the pool's size already.
func (a *account) explain(unreplaced []*v1alpha1.RolledNode, spare []*corev1.Node) {
	spare = slices.DeleteFunc(spare, func(node *corev1.Node) bool {
		return !slices.ContainsFunc(a.Nodes, func(entry v1alpha1.RolledNode) bool { return isNewFor(&entry, node) })
	})
	for _, entry := range unreplaced {
		// One that is too old for this entry would free another's replacement for it.
		i := slices.IndexFunc(spare, func(node *corev1.Node) bool { return isNewFor(entry, node) || a.whyUnfit(entry, node) != "" })
		switch {
		case entry.OwedSince == nil:
		case i >= 0:
			entry.Missing = fmt.Sprintf("new node %s %s", spare[i].Name, a.whyUnfit(entry, spare[i]))
		case !strings.HasSuffix(entry.Missing, hasGone):
			entry.Missing = "no new node has joined"
		}
		if i >= 0 {
			a.PoolSize, spare = a.PoolSize-1, slices.Delete(spare, i, i+1)
		}
	}
}

// Describe says, of an entry that is owed a replacement, what is missing and since when.
func Describe(entry *v1alpha1.RolledNode) string {
	if entry.OwedSince == nil {
		return "node " + entry.Name + " has no replacement yet"
	}
	return fmt.Sprintf("node %s has had no replacement since %s: %s", entry.Name, drain.Clock(entry.OwedSince.Time), entry.Missing)
}
