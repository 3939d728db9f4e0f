package v1alpha1

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Changes records what Sundown altered among the parts of a Node that belong to others, so that a
// cancel undoes those and nothing else.
type Changes struct {
	Cordon bool `json:"cordon,omitempty"`
}

// Withdraw takes the node out of service, and records what that changed.
func (c *Changes) Withdraw(node *corev1.Node) {
	if !node.Spec.Unschedulable {
		node.Spec.Unschedulable, c.Cordon = true, true
	}
}

// Undo reverses Withdraw.
func (c *Changes) Undo(node *corev1.Node) {
	if c.Cordon {
		node.Spec.Unschedulable = false
	}
	*c = Changes{}
}

// Sealed reports whether the node carries the seal.
func Sealed(node *corev1.Node) bool { return metav1.HasLabel(node.ObjectMeta, LabelSealed) }

// SetSealed puts the seal, label and taint together, on the node or takes it off.
func SetSealed(node *corev1.Node, sealed bool) {
	if sealed {
		metav1.SetMetaDataLabel(&node.ObjectMeta, LabelSealed, "true")
	} else {
		delete(node.Labels, LabelSealed)
	}
	setTaint(node, corev1.Taint{Key: TaintSealed, Effect: corev1.TaintEffectNoSchedule}, sealed)
}

func setTaint(node *corev1.Node, taint corev1.Taint, present bool) {
	same := func(t corev1.Taint) bool { return t.MatchTaint(&taint) }
	switch has := slices.ContainsFunc(node.Spec.Taints, same); {
	case present && !has:
		node.Spec.Taints = append(node.Spec.Taints, taint)
	case has && !present:
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, same)
	}
}

// NodeReady reports whether the node's kubelet says that it is Ready.
func NodeReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}
