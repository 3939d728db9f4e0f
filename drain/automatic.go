package drain

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/internal/text"
)

// TaintToBeDeleted is how cluster-autoscaler claims a node that it is removing itself.
const TaintToBeDeleted = "ToBeDeletedByClusterAutoscaler"

// Protections returns what forbids removing the node automatically. A user's request overrides all of these,
// except the pods that a drain waits for.
func (p Plan) Protections() []Blocker { return p.ProtectionsExcept(nil) }

// ProtectionsExcept is Protections, where the loss of the emptyDir volumes with these names is accepted. "*" stands for all.
func (p Plan) ProtectionsExcept(disposable []string) []Blocker {
	accepted := func(name string) bool { return slices.Contains(disposable, name) || slices.Contains(disposable, "*") }
	blockers := nodeProtections(p.snapshot.Node)
	for i := range p.Pods {
		pod := &p.Pods[i]
		if pod.Treatment == Ignore || pod.object.DeletionTimestamp != nil {
			continue
		}
		marker, marked := waitMarker(pod.object, p.now)
		unsafe, optedOut := findOptOut(pod.object, autoscalerSafeToEvict)
		switch emptyDirs := slices.DeleteFunc(emptyDirsAtRisk(pod.object), accepted); {
		case isPlaceholder(pod.object):
			blockers = append(blockers, Block(v1alpha1.CauseDoNotDisrupt, "a placeholder keeps room here for a pod of a node that is draining; wait for that drain"))
		case marked:
			blockers = append(blockers, pod.block(v1alpha1.CauseDoNotDisrupt, marker.String()+"; wait for it to finish, or remove that marker"))
		case optedOut && !daemon(pod.object) && !mirror(pod.object): // cluster-autoscaler ignores the marker on these
			blockers = append(blockers, pod.block(v1alpha1.CauseDoNotDisrupt, unsafe.kind+" "+unsafe.key+" is not true; remove it, or delete the node yourself"))
		case pod.Treatment == Stay:
		case bare(pod.object):
			blockers = append(blockers, pod.block(v1alpha1.CauseBarePod, "it has no controller, so nothing would replace it; "+safeToEvictFix))
		case len(emptyDirs) > 0:
			blockers = append(blockers, pod.block(v1alpha1.CauseLocalData, "the data in emptyDir "+text.List(emptyDirs, 3)+" would be lost; list it in underutilized.disposableVolumes, or "+
				"annotate the pod "+autoscalerSafeToEvict+"=true, or delete the node yourself"))
		}
	}
	return blockers
}

const safeToEvictFix = "annotate it " + autoscalerSafeToEvict + "=true, or delete the node yourself"

func nodeProtections(node *corev1.Node) []Blocker {
	if v1alpha1.PhaseOf(node).Disruptive() {
		return Vetoes(node, false)
	}
	// Sundown sets this annotation and the cordon itself, so they count only before it has.
	blockers := vetoes(node, append(slices.Clone(doNotDisruptKeys), v1alpha1.AnnotationScaleDownDisabled))
	if node.Spec.Unschedulable {
		cordoned := Block(v1alpha1.CauseDoNotDisrupt, "someone else has cordoned the node, and may want it back; uncordon it, or delete it yourself")
		return append([]Blocker{cordoned}, blockers...)
	}
	return blockers
}

// Vetoes returns the marks on a node that forbid every automatic removal of it and, for a repair, those that forbid only that.
func Vetoes(node *corev1.Node, repair bool) []Blocker {
	if repair {
		return vetoes(node, slices.Concat(doNotDisruptKeys, doNotRepairKeys))
	}
	return vetoes(node, doNotDisruptKeys)
}

func vetoes(node *corev1.Node, keys []string) (blockers []Blocker) {
	for _, m := range markersOf(&node.ObjectMeta, keys...) {
		// Karpenter reads a duration only on a pod.
		if _, timed := m.duration(); m.setting.Protects() && !timed {
			blockers = append(blockers, Block(v1alpha1.CauseDoNotDisrupt, "the node's "+m.String()+"; remove that marker, or delete the node yourself"))
			break
		}
	}
	if slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == TaintToBeDeleted }) {
		blockers = append(blockers, Block(v1alpha1.CauseDoNotDisrupt, "cluster-autoscaler is removing the node itself (taint "+TaintToBeDeleted+"); let it finish"))
	}
	return blockers
}
