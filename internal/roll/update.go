package roll

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/internal/reasons"
)

// A policy has to fit in 1.5 MiB, so a roll follows only its latest replacements: twice its slots, within these bounds.
const minFollowed, maxFollowed = 100, 1000

// account is a Roll while it is brought up to date.
type account struct {
	*v1alpha1.Roll
	judge
	nodes map[types.UID]*corev1.Node
	// removals are those of the nodes that are leaving.
	removals map[types.UID]*v1alpha1.Removal
}

// Update returns the policy's roll as it is now, or nil if it has never had one. The nodes are the policy's, and
// any other that the roll names.
func Update(now time.Time, policy *v1alpha1.TerminationPolicy, nodes []*corev1.Node) *v1alpha1.Roll {
	last := policy.Status.Roll
	a := account{
		Roll: last.DeepCopy(), judge: judge{now: metav1.NewTime(now.Truncate(time.Second)), policy: policy},
		nodes: make(map[types.UID]*corev1.Node, len(nodes)), removals: map[types.UID]*v1alpha1.Removal{},
	}
	if !last.Running() {
		a.Roll = &v1alpha1.Roll{Started: a.now}
	}
	for _, node := range nodes {
		if a.nodes[node.UID] = node; v1alpha1.PhaseOf(node).Leaving() {
			state, _ := v1alpha1.ReadState(node) // a removal with an unreadable record goes nowhere
			a.removals[node.UID] = state.Removal
		}
	}
	a.Done -= int32(a.replaced())
	a.Nodes = slices.DeleteFunc(a.Nodes, func(entry v1alpha1.RolledNode) bool { return Ended(&entry, a.nodes[entry.UID], policy.Name) })
	a.noteMembers()
	a.closeEntries()
	a.findReplacements()
	a.forgetOldest()
	a.Done += int32(a.replaced())

	switch {
	case a.Leaving+a.Waiting+a.Owed > 0:
	case last.Running():
		a.Finished, a.Current, a.Nodes = &a.now, "", nil
	default:
		return last
	}
	return a.Roll
}

// Ended reports whether the entry's Node, which may be nil, is still there although that removal is not, or is another policy's.
func Ended(entry *v1alpha1.RolledNode, node *corev1.Node, policy string) bool {
	if node == nil || node.UID != entry.UID || v1alpha1.Committed(node) {
		return false
	}
	state, err := v1alpha1.ReadState(node)
	return err == nil && (state.Removal == nil || !state.Removal.DrainStarted.Equal(entry.DrainStarted.Time) || node.Labels[v1alpha1.LabelPolicy] != policy)
}

func (a *account) replaced() (n int) {
	for i := range a.Nodes {
		if a.Nodes[i].ReplacedBy != nil {
			n++
		}
	}
	return n
}

func (a *account) inPolicy(node *corev1.Node) bool {
	return node.Labels[v1alpha1.LabelPolicy] == a.policy.Name
}

func (a *account) gone(entry *v1alpha1.RolledNode) bool {
	node := a.nodes[entry.UID]
	return node == nil || v1alpha1.PhaseOf(node) == v1alpha1.PhaseTerminated || v1alpha1.MachineRetained(node)
}

// noteMembers counts the nodes that wait, and gives each that has started an entry.
func (a *account) noteMembers() {
	settings, unfinished := a.policy.Spec.Settings, map[string]bool{}
	a.Waiting = 0
	for uid, removal := range a.removals {
		node := a.nodes[uid]
		request, group, phase := RequestOf(node, removal), GroupOf(node.Labels, removal.IsUrgent(node), settings), v1alpha1.PhaseOf(node)
		var entry *v1alpha1.RolledNode
		if phase != v1alpha1.PhaseTerminable {
			entry = a.Find(uid)
		}
		switch {
		case entry != nil && v1alpha1.Committed(node): // what the commit went by stands
		case entry != nil:
			entry.NeedsReplacement, entry.RollBy, entry.Trigger = request.Waits(settings), group, reasons.Of(removal).TriggerName()
		case !a.inPolicy(node) || !request.Joins(settings) || v1alpha1.MachineRetained(node):
		case phase == v1alpha1.PhaseTerminable:
			a.Waiting++
			unfinished[group] = true
		case phase.Disruptive() && removal != nil:
			a.Nodes = append(a.Nodes, newEntry(node, removal, request.Waits(settings), group))
		}
	}
	slices.SortFunc(a.Nodes, func(a, b v1alpha1.RolledNode) int {
		return cmp.Or(a.DrainStarted.Compare(b.DrainStarted.Time), cmp.Compare(a.Name, b.Name))
	})
	for i := range a.Nodes {
		if entry := &a.Nodes[i]; !a.gone(entry) && entry.RollBy != "" && (a.Current == "" || !unfinished[a.Current]) {
			a.Current = entry.RollBy
		}
	}
}

func newEntry(node *corev1.Node, removal *v1alpha1.Removal, waits bool, group string) v1alpha1.RolledNode {
	entry := v1alpha1.RolledNode{
		NodeReference: v1alpha1.NodeReference{Name: node.Name, UID: node.UID}, DrainStarted: metav1.NewMicroTime(removal.DrainStarted),
		RollBy: group, NeedsReplacement: waits, Trigger: reasons.Of(removal).TriggerName(), Taints: poolTaints(node),
	}
	for uid := range strings.FieldsFuncSeq(removal.JustJoined, func(r rune) bool { return r == ',' }) {
		entry.NotReplacedBy = append(entry.NotReplacedBy, types.UID(uid))
	}
	return entry
}

// closeEntries drops those that can never be owed anything: they need no replacement, or theirs is being removed on purpose.
func (a *account) closeEntries() {
	a.close(func(entry *v1alpha1.RolledNode) bool {
		entry.NeedsReplacement = entry.NeedsReplacement && !cleared(a.policy.Spec.Settings)
		by := a.nodes[ptr.Deref(entry.ReplacedBy, v1alpha1.NodeReference{}).UID]
		return a.gone(entry) && (!entry.NeedsReplacement || (by != nil && removedOnPurpose(by) && !a.failed(by)))
	})
}

func removedOnPurpose(node *corev1.Node) bool {
	phase := v1alpha1.PhaseOf(node)
	return (phase.Leaving() && phase != v1alpha1.PhaseTerminable) ||
		slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == drain.TaintToBeDeleted })
}

func (a *account) failed(node *corev1.Node) bool {
	removal := a.removals[node.UID]
	return removal != nil && removal.FailedReplacement
}

// close counts the chosen entries as done, and keeps their replacements from counting a second time.
func (a *account) close(chosen func(*v1alpha1.RolledNode) bool) {
	var used []*corev1.Node
	kept := a.Nodes[:0]
	for i := range a.Nodes {
		entry := &a.Nodes[i]
		if !chosen(entry) {
			kept = append(kept, *entry)
			continue
		}
		if a.Done++; entry.ReplacedBy != nil && a.nodes[entry.ReplacedBy.UID] != nil {
			used = append(used, a.nodes[entry.ReplacedBy.UID])
		}
	}
	a.Nodes = kept
	for _, node := range used {
		for i := range kept {
			if isNewFor(&kept[i], node) {
				kept[i].NotReplacedBy = append(kept[i].NotReplacedBy, node.UID)
			}
		}
	}
}

func (a *account) forgetOldest() {
	surplus := a.replaced() - min(max(2*a.policy.Spec.Slots(int(a.PoolSize)), minFollowed), maxFollowed)
	a.close(func(entry *v1alpha1.RolledNode) bool {
		if entry.ReplacedBy == nil {
			return false
		}
		surplus--
		return surplus >= 0
	})
}
