package drain

import (
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// Successor returns a blocker if Sundown runs on the node and could run on no other. Evicting it then
// would leave nobody to finish the removal, and a webhook that refuses every delete.
func (p Plan) Successor() []Blocker {
	for i := range p.Pods {
		if pod := &p.Pods[i]; pod.Group == GroupOwn && pod.Holds() && !p.snapshot.hasSuccessor(pod.object) {
			return []Blocker{pod.block(v1alpha1.CauseNoSuccessor, "it is Sundown itself, and no other node can run it; add a node, or cancel the removal")}
		}
	}
	return nil
}

// hasSuccessor ignores free resources: Sundown's priority lets it preempt other pods.
func (s *Snapshot) hasSuccessor(own *corev1.Pod) bool {
	for i := range s.OtherNodes {
		node := &s.OtherNodes[i]
		if phase := v1alpha1.PhaseOf(node); phase.Disruptive() || phase == v1alpha1.PhaseTerminated || !v1alpha1.NodeReady(node) {
			continue
		}
		runsThere := slices.ContainsFunc(s.Replicas, func(p corev1.Pod) bool {
			return p.Spec.NodeName == node.Name && p.DeletionTimestamp == nil && Ready(&p)
		})
		if runsThere || Admits(node, own) {
			return true
		}
	}
	return false
}

// Admits reports whether the node's cordon, taints and labels let the scheduler put the pod there.
func Admits(node *corev1.Node, pod *corev1.Pod) bool {
	if node.Spec.Unschedulable {
		return false
	}
	_, untolerated := helpers.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, pod.Spec.Tolerations,
		func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }, true)
	matches, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
	return !untolerated && matches && err == nil
}
