package v1alpha1

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Changes records what Sundown altered among the parts of a Node that belong to others, so that a
// cancel undoes those and nothing else.
type Changes struct {
	Cordon        bool   `json:"cordon,omitempty"`
	LoadBalancers *Prior `json:"loadBalancers,omitempty"`
	ScaleDown     *Prior `json:"scaleDown,omitempty"`
}

// Prior is what a label or an annotation was before we set it.
type Prior struct {
	// Value is nil if the key was absent.
	Value *string `json:"value,omitempty"`
}

// Withdraw takes the node away from the scheduler, the load balancers and cluster-autoscaler, and
// records what that changed.
func (c *Changes) Withdraw(node *corev1.Node) {
	if !node.Spec.Unschedulable {
		node.Spec.Unschedulable, c.Cordon = true, true
	}
	if InLoadBalancers(node) {
		c.LoadBalancers = priorOf(node.Labels, corev1.LabelNodeExcludeBalancers)
		metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelNodeExcludeBalancers, "true")
	}
	if node.Annotations[AnnotationScaleDownDisabled] != "true" {
		c.ScaleDown = priorOf(node.Annotations, AnnotationScaleDownDisabled)
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, AnnotationScaleDownDisabled, "true")
	}
}

// Undo reverses Withdraw.
func (c *Changes) Undo(node *corev1.Node) {
	if c.Cordon {
		node.Spec.Unschedulable = false
	}
	c.LoadBalancers.restore(node.Labels, corev1.LabelNodeExcludeBalancers)
	c.ScaleDown.restore(node.Annotations, AnnotationScaleDownDisabled)
	*c = Changes{}
}

// InLoadBalancers reads the label as Kubernetes does: any value excludes, but one that parses as false.
func InLoadBalancers(node *corev1.Node) bool {
	value, labelled := node.Labels[corev1.LabelNodeExcludeBalancers]
	excluded, err := strconv.ParseBool(value)
	return !labelled || (err == nil && !excluded)
}

func priorOf(values map[string]string, key string) *Prior {
	if value, ok := values[key]; ok {
		return &Prior{Value: &value}
	}
	return &Prior{}
}

// restore leaves the key alone if someone has changed it since we set it.
func (p *Prior) restore(values map[string]string, key string) {
	switch {
	case p == nil || values[key] != "true":
	case p.Value == nil:
		delete(values, key)
	default:
		values[key] = *p.Value
	}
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

// SetWaiting puts TaintTerminable on the node or takes it off.
func SetWaiting(node *corev1.Node, waiting bool) {
	setTaint(node, corev1.Taint{Key: TaintTerminable, Effect: corev1.TaintEffectPreferNoSchedule}, waiting)
}

// Held reports whether the node carries our Finalizer.
func Held(node *corev1.Node) bool { return slices.Contains(node.Finalizers, Finalizer) }

// Urgent reports whether the node's removal needs no slot.
func Urgent(node *corev1.Node) bool { return ReadSwitch(node.Annotations, AnnotationUrgent) == On }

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
