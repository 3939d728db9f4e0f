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
	OutOfService  bool   `json:"outOfService,omitempty"`
}

// Prior is what a label or an annotation was before we set it.
type Prior struct {
	// Value is nil if the key was absent.
	Value *string `json:"value,omitempty"`
}

// Withdraw takes the node away from the scheduler, the load balancers and cluster-autoscaler, and
// records what that changed.
func (c *Changes) Withdraw(node *corev1.Node) {
	c.WithdrawFromScheduling(node)
	c.WithdrawFromLoadBalancers(node)
}

// WithdrawFromLoadBalancers is the part of Withdraw that ends the node's external traffic.
func (c *Changes) WithdrawFromLoadBalancers(node *corev1.Node) {
	if InLoadBalancers(node) {
		c.LoadBalancers = priorOf(node.Labels, corev1.LabelNodeExcludeBalancers)
		metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelNodeExcludeBalancers, "true")
	}
}

// WithdrawFromScheduling is the rest of Withdraw.
func (c *Changes) WithdrawFromScheduling(node *corev1.Node) {
	if !node.Spec.Unschedulable {
		node.Spec.Unschedulable, c.Cordon = true, true
	}
	if node.Annotations[AnnotationScaleDownDisabled] != "true" {
		c.ScaleDown = priorOf(node.Annotations, AnnotationScaleDownDisabled)
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, AnnotationScaleDownDisabled, "true")
	}
}

var outOfService = corev1.Taint{Key: corev1.TaintNodeOutOfService, Value: "nodeshutdown", Effect: corev1.TaintEffectNoExecute}

// MarkOutOfService tells Kubernetes to release the node's pods and volumes without its kubelet. That
// can corrupt data unless the machine is gone.
func (c *Changes) MarkOutOfService(node *corev1.Node) {
	taints := len(node.Spec.Taints)
	setTaint(node, outOfService, true)
	c.OutOfService = c.OutOfService || len(node.Spec.Taints) > taints
}

// UndoOutOfService reverses MarkOutOfService.
func (c *Changes) UndoOutOfService(node *corev1.Node) {
	if c.OutOfService {
		setTaint(node, outOfService, false)
	}
	c.OutOfService = false
}

// Undo reverses every change.
func (c *Changes) Undo(node *corev1.Node) {
	c.UndoOutOfService(node)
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
		delete(node.Labels, LabelSealListed)
	}
	setTaint(node, corev1.Taint{Key: TaintSealed, Effect: corev1.TaintEffectNoSchedule}, sealed)
}

// Waiting reports whether the node has TaintTerminable.
func Waiting(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == TaintTerminable })
}

// SetWaiting puts TaintTerminable on the node or takes it off.
func SetWaiting(node *corev1.Node, waiting bool) {
	setTaint(node, corev1.Taint{Key: TaintTerminable, Effect: corev1.TaintEffectPreferNoSchedule}, waiting)
}

// Held reports whether the node carries our Finalizer.
func Held(node *corev1.Node) bool { return slices.Contains(node.Finalizers, Finalizer) }

// SetHeld puts our Finalizer on the node or takes it off.
func SetHeld(node *corev1.Node, held bool) {
	if !held {
		node.Finalizers = slices.DeleteFunc(node.Finalizers, func(f string) bool { return f == Finalizer })
	} else if !Held(node) {
		node.Finalizers = append(node.Finalizers, Finalizer)
	}
}

// Urgent reports whether the node's annotation says that its removal needs no slot.
func Urgent(node *corev1.Node) bool { return ReadSwitch(node.Annotations, AnnotationUrgent) == On }

// IsUrgent reports whether the annotation or a trigger says so, or there is nothing left to pace. The removal may be nil.
func (r *Removal) IsUrgent(node *corev1.Node) bool {
	return Urgent(node) || (r != nil && (r.Urgent || r.EndedByOthers))
}

// ClearUrgency removes the annotations that hurry a removal, so that they do not lie in wait for the next.
func ClearUrgency(node *corev1.Node) {
	delete(node.Annotations, AnnotationUrgent)
	delete(node.Annotations, AnnotationDeadline)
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
