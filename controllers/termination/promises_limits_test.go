package termination

import (
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// This file has the promises about several nodes at once. They are checked when a drain starts, since nothing
// stops a drain when the limit is lowered, or when a pod is bound to a node that was empty.

// admission is how a drain started.
type admission struct {
	urgent bool
	// pods are those that had to move, and that the cache had shown.
	pods sets.Set[types.UID]
}

// checkAdmission sees the write that starts the node's drain, just before it is stored.
func (n *worker) checkAdmission(state v1alpha1.State) {
	n.admission = admission{urgent: n.annotated(v1alpha1.AnnotationUrgent) || state.Removal.Urgent, pods: sets.New[types.UID]()}
	for _, pod := range n.pods {
		if _, cached := named(n.cache.pods, pod.Name); cached && hasToMove(pod) {
			n.admission.pods.Insert(pod.UID)
		}
	}

	if !n.admission.urgent {
		disrupted, limit := append(n.othersWithSlots(), n.name), state.Settings.MaxConcurrent.IntValue()
		require.LessOrEqual(n.t, len(disrupted), limit, "%v are disrupted at once, which is more than maxConcurrent", disrupted)
	}
	if state.Removal.Automatic && state.Removal.Reason == "" && n.admission.pods.Len() > 0 {
		for _, other := range n.remaining() {
			require.False(n.t, other.scalesDownWithPods(), "the automatic removals of %s and %s are moving pods at once", other.name, n.name)
		}
	}
}

// othersWithSlots names the policy's other nodes that are draining or drained, but for those that skipped the queue.
func (n *worker) othersWithSlots() (names []string) {
	for _, other := range n.remaining() {
		samePolicy := other.node.Labels[v1alpha1.LabelPolicy] == n.node.Labels[v1alpha1.LabelPolicy]
		if other != n && samePolicy && other.state().Phase.Disruptive() && !other.admission.urgent {
			names = append(names, other.name)
		}
	}
	return names
}

func (n *worker) scalesDownWithPods() bool {
	state := n.state()
	started := state.Phase.Disruptive() || state.Phase == v1alpha1.PhaseTerminated
	// A delete turns an automatic removal into a request, even before the controller has seen it.
	automatic := started && state.Removal.Automatic && state.Removal.Reason == "" && state.Request == nil && n.node.DeletionTimestamp == nil
	return automatic && slices.ContainsFunc(n.pods, func(pod *corev1.Pod) bool { return n.admission.pods.Has(pod.UID) && !stuck(pod) })
}

// noteWaits counts the nodes that a limit holds back, to show that the histories put the limits to the test.
func (w *world) noteWaits() {
	for _, n := range w.remaining() {
		if v1alpha1.BlockedBy(n.node) != v1alpha1.CauseConcurrency {
			continue
		}
		if v1alpha1.PhaseOf(n.node) == v1alpha1.PhaseTerminable && len(n.othersWithSlots()) > 0 {
			w.seen.waitsForSlot++
		}
		if strings.Contains(n.node.Annotations[v1alpha1.AnnotationDetail], "another automatic removal") {
			w.seen.waitsForScaleDown++
		}
	}
}
