package promises

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// shortage counts, from the Nodes alone, how many a policy's roll has taken and not got back. It does not
// read the policy's status, whose mistakes it is there to find.
type shortage struct {
	// taken are the nodes that have started a drain that waits, and have not come back.
	taken map[types.UID]*corev1.Node
	// size is the policy's before its first, and joined has the nodes since then, and whether each has worked.
	size   int
	joined map[types.UID]bool
}

// checkRolls judges the start of each drain that waits for replacements.
func checkRolls(record Record) (found []Violation) {
	var states []State[*corev1.Node]
	for _, node := range record.Nodes {
		states = append(states, node.History...)
	}
	slices.SortStableFunc(states, func(a, b State[*corev1.Node]) int { return cmp.Compare(a.Revision, b.Revision) })
	present, rolls := map[types.UID]*corev1.Node{}, map[string]*shortage{}
	for _, state := range states {
		node, last := state.Object, present[state.Object.UID]
		if present[node.UID] = node; state.Gone {
			delete(present, node.UID)
			continue
		}
		policy, records := node.Labels[v1alpha1.LabelPolicy], stateOf(node)
		for name, s := range rolls {
			s.observe(node, last == nil, name == policy)
		}
		if last == nil || records.Phase != v1alpha1.PhaseDraining || stateOf(last).Phase != v1alpha1.PhaseTerminable || records.Settings == nil ||
			!waitsForReplacement(node, records) {
			continue
		}
		if rolls[policy] == nil || len(rolls[policy].taken) == 0 {
			rolls[policy] = newShortage(present, policy)
		}
		s := rolls[policy]
		s.taken[node.UID] = node
		if short, slots := s.short(), records.Settings.Slots(s.size); short > slots {
			found = append(found, violationOf(Rolling, node.Name, "its drain left policy %s short of %d nodes, and maxConcurrent allows %d", policy, short, slots))
		}
	}
	return found
}

func waitsForReplacement(node *corev1.Node, records v1alpha1.State) bool {
	field, asked := records.Settings.WaitForReplacement, v1alpha1.ReadSwitch(node.Annotations, v1alpha1.AnnotationWaitForReplacement)
	exempt := isScaleDown(node) || records.Removal.DrainOnly || records.Removal.IsUrgent(node) ||
		records.Removal.FailedReplacement || records.Settings.AfterDelete == v1alpha1.AfterDeleteShrink
	return !exempt && asked != v1alpha1.Off && ((field != nil && *field) || (field == nil && (asked == v1alpha1.On || records.Removal.Automatic)))
}

func newShortage(present map[types.UID]*corev1.Node, policy string) *shortage {
	s := &shortage{taken: map[types.UID]*corev1.Node{}, joined: map[types.UID]bool{}}
	for _, node := range present {
		if node.Labels[v1alpha1.LabelPolicy] == policy {
			s.size++
		}
	}
	return s
}

func (s *shortage) observe(node *corev1.Node, isNew, inPolicy bool) {
	if stateOf(node).Removal == nil {
		delete(s.taken, node.UID)
	}
	if worked, came := s.joined[node.UID]; isNew || came {
		s.joined[node.UID] = worked || (inPolicy && s.works(node))
	}
}

// works is true of a node that is Ready, and keeps no pod away that some old node took.
func (s *shortage) works(node *corev1.Node) bool {
	for _, old := range s.taken {
		unknown := func(t corev1.Taint) bool {
			return t.Effect != corev1.TaintEffectPreferNoSchedule && !slices.ContainsFunc(old.Spec.Taints, func(o corev1.Taint) bool { return o.Key == t.Key })
		}
		if v1alpha1.NodeReady(node) && !node.Spec.Unschedulable && !slices.ContainsFunc(node.Spec.Taints, unknown) {
			return true
		}
	}
	return false
}

func (s *shortage) short() int {
	short := len(s.taken)
	for _, worked := range s.joined {
		if worked {
			short--
		}
	}
	return short
}
