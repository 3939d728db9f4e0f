package promises

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// setting is a part of a Node that belongs to others, and that a drain changes.
type setting struct {
	name string
	of   func(*corev1.Node) string
}

var settings = []setting{
	{"spec.unschedulable", func(n *corev1.Node) string { return strconv.FormatBool(n.Spec.Unschedulable) }},
	{corev1.LabelNodeExcludeBalancers, func(n *corev1.Node) string { return entry(n.Labels, corev1.LabelNodeExcludeBalancers) }},
	{v1alpha1.AnnotationScaleDownDisabled, func(n *corev1.Node) string { return entry(n.Annotations, v1alpha1.AnnotationScaleDownDisabled) }},
}

func entry(values map[string]string, key string) string {
	if value, ok := values[key]; ok {
		return strconv.Quote(value)
	}
	return "absent"
}

// checkLift holds that a removal becomes cancellable again only while that would still save the machine.
func (s *nodeChecker) checkLift(w write) {
	if v1alpha1.Committed(w.before) && !v1alpha1.Committed(w.after) && happenedBy(s.Machine.Accepted, w.at) && !s.machineReplacedBy(w.index) {
		s.violationBy(w, Cancel, "lifted the commit of a machine that was being terminated")
	}
}

// checkUndo judges the write that ends a removal.
func (s *nodeChecker) checkUndo(w write) {
	if w.from.Removal == nil || w.to.Removal != nil {
		return
	}
	if v1alpha1.Committed(w.before) && !s.machineReplacedBy(w.index) {
		s.violationBy(w, Cancel, "cancelled a removal after its commit")
	}
	ours := func(t corev1.Taint) bool { return t.Key == v1alpha1.TaintSealed || t.Key == v1alpha1.TaintTerminable }
	if v1alpha1.Sealed(w.after) || slices.ContainsFunc(w.after.Spec.Taints, ours) {
		s.violationBy(w, Cancel, "ended the removal, and left the seal or a taint")
	}
	began := slices.IndexFunc(s.writes, func(b write) bool { return b.from.Removal == nil && b.to.Removal.ID() == w.from.Removal.ID() })
	if began < 0 {
		return
	}
	for _, setting := range settings {
		if want, known := s.without(setting, s.writes[began].index, w.index); known && setting.of(w.after) != want {
			s.violationBy(w, Cancel, "ended the removal with %s %s, which had been %s", setting.name, setting.of(w.after), want)
		}
	}
}

// without returns what the setting would be at index last, but for what Sundown has done since index first. That
// is not known if the latest change to it may be somebody else's.
func (s *nodeChecker) without(setting setting, first, last int) (value string, known bool) {
	value = setting.of(s.History[last].Object)
	for i := last - 1; i >= first; i-- {
		if earlier := setting.of(s.History[i].Object); earlier != value {
			w, ours := s.writeTo(i)
			return earlier, ours && setting.of(w.after) == value
		}
	}
	return value, true
}
