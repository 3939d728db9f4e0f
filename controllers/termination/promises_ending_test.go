package termination

import (
	"slices"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// checkEnding stops the faults, and then takes the obstacles away too. Every request has to finish.
func (w *world) checkEnding() {
	for _, n := range w.workers {
		n.fault = healthy
	}
	w.runUntil("gone, in service, blocked or kept drained", func() {}, func(n *worker) bool {
		state := n.state()
		return !v1alpha1.PhaseOf(n.node).Leaving() || v1alpha1.BlockedBy(n.node) != "" || state.KeptDrained()
	})

	for _, n := range w.remaining() {
		if n.state().Removal.TakenOver(n.node) {
			require.Equal(w.t, v1alpha1.CauseState, v1alpha1.BlockedBy(n.node), "the takeover of %s is not reported", n.name)
			n.deleteNode()
		}
	}
	w.rest()

	w.changePolicy(func(spec *v1alpha1.TerminationPolicySpec) {
		if spec.Paused() {
			spec.MaxConcurrent = new(intstr.FromInt32(1))
		}
	})
	mayStay := map[*worker]bool{}
	for _, n := range w.remaining() {
		// Only a lifted commit may end a request now, by letting the loss of the policy cancel it.
		removal := n.state().Removal
		mayStay[n] = removal == nil || removal.Automatic || removal.DrainOnly || (n.node.DeletionTimestamp == nil && v1alpha1.Committed(n.node))
		n.deleteRefused = false
		n.setLocalData(false)
		n.annotate(v1alpha1.AnnotationMaintenance, "")
		n.edit(func(node *corev1.Node) { node.Status.Conditions = node.Status.Conditions[:1] })
		n.annotate(preDrainHold, "")
		n.annotate(preTerminateHold, "")
		n.removePods(func(pod *corev1.Pod) bool { return kindOf(pod) == protectedPod })
		if state := n.state(); state.Settings != nil && state.Settings.Paused() && (w.policy == nil || n.annotated(v1alpha1.AnnotationUnmanaged)) {
			// It has outlived its policy, so the recorded maxConcurrent cannot be raised.
			n.annotate(v1alpha1.AnnotationUrgent, "true")
		}
	}
	w.runUntil("gone", func() {
		if !w.budgetAllows() {
			w.setBudget(true)
		}
	}, func(n *worker) bool { return mayStay[n] && !v1alpha1.PhaseOf(n.node).Leaving() })
}

// runUntil moves the clock only as the controller asks, so a timer that it forgets leaves a node stuck.
func (w *world) runUntil(goal string, eachTime func(), reached func(*worker) bool) {
	var left []*worker
	for range 100 * len(w.workers) {
		eachTime()
		w.rest()
		if left = slices.DeleteFunc(w.remaining(), reached); len(left) == 0 {
			return
		}
		if !slices.ContainsFunc(w.remaining(), func(n *worker) bool { return n.stopPods() || n.finishMachine() }) {
			w.awaitTimer()
		}
	}
	require.FailNow(w.t, left[0].name+" never ends up "+goal)
}
