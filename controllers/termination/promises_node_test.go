package termination

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/provider"
	"github.com/sundown-dev/sundown/statemachine"
)

// This file has the promises about each node. The world checks them as things happen.

// checkWrite sees each of the controller's writes just before it is stored.
func (n *worker) checkWrite(written *corev1.Node) {
	before, committed := n.state(), v1alpha1.Committed(n.node)
	after, err := v1alpha1.ReadState(written)
	require.NoError(n.t, err, "the written state is unreadable")
	require.True(n.t, reflect.DeepEqual(n.node.Status, written.Status), "the Node's status was written")

	n.leader.stored = statemachine.Transition{From: before.Phase, To: after.Phase}
	if before.Phase == v1alpha1.PhaseTerminable && after.Phase == v1alpha1.PhaseDraining {
		require.False(n.t, n.annotated(preDrainHold), "the drain started under a hold")
		n.checkAdmission(after)
	}
	if before.Removal != nil && (committed || n.node.DeletionTimestamp != nil) {
		require.True(n.t, after.Removal != nil, "a removal that is past cancelling was cancelled")
	} else if before.Removal != nil && v1alpha1.PhaseOf(n.node) == v1alpha1.PhaseInService {
		require.True(n.t, after.Removal == nil, "a cancel was ignored")
	}
	if before.Removal.TakenOver(n.node) && before.Request == nil && after.Removal != nil {
		require.True(n.t, !v1alpha1.Committed(written) && (after.Phase == before.Phase || before.Phase == v1alpha1.PhaseTerminated),
			"a removal went on after another machine took over the Node")
	}
	if !committed && v1alpha1.Committed(written) && after.Phase != v1alpha1.PhaseTerminated {
		require.True(n.t, !n.annotated(preTerminateHold), "the commit was made under a hold")
		n.checkEmpty("the commit")
	}
	if after.Removal == nil {
		n.checkRestored(written)
	} else {
		n.checkReason(before, after, written)
	}
}

// checkReason holds that only a person's delete, or another trigger, makes a termination of a drain-only removal.
func (n *worker) checkReason(before, after v1alpha1.State, written *corev1.Node) {
	require.False(n.t, after.Removal.DrainOnly && v1alpha1.Committed(written), "a drain-only removal was committed")
	if before.Removal != nil && before.Removal.DrainOnly && !after.Removal.DrainOnly {
		deleted := before.Request != nil || n.node.DeletionTimestamp != nil
		require.True(n.t, deleted || (before.Removal.Reason == "spot" && after.Removal.Reason == "repair"), "%s became %q", before.Removal.Reason, after.Removal.Reason)
	}
	refusedByRelease := after.Removal.Reason != "" && !v1alpha1.Committed(written)
	require.Equal(n.t, refusedByRelease, after.Version == v1alpha1.RecordVersionWithReason, "the record has version %d", after.Version)
	if before.Removal == nil && v1alpha1.PhaseOf(n.node) != v1alpha1.PhaseTerminable && n.node.DeletionTimestamp == nil {
		require.True(n.t, after.Removal.Automatic || after.Removal.DrainOnly, "a request began that nobody had made")
	}
}

// checkTransition compares the change of phase that a reconcile stored with the transitions that it reported.
func (w *world) checkTransition(stored statemachine.Transition, reported []statemachine.Event) {
	if len(reported) == 0 {
		require.Equal(w.t, stored.From, stored.To, "the phase changed with no transition")
		return
	}
	require.Len(w.t, reported, 1, "one write made several transitions")
	w.seen.transitions[reported[0]]++
	require.True(w.t, slices.ContainsFunc(statemachine.Transitions(), func(legal statemachine.Transition) bool {
		return legal.Event == reported[0] && legal.From == stored.From && legal.To == stored.To
	}), "%s from %q to %q is not legal", reported[0], stored.From, stored.To)
}

func (n *worker) checkRestored(node *corev1.Node) {
	got := node.DeepCopy()
	if v1alpha1.PhaseOf(got) == v1alpha1.PhaseUnderutilized && v1alpha1.BlockedBy(got) == v1alpha1.CauseConcurrency {
		v1alpha1.SetWaiting(got, false) // a node that scale-down has chosen keeps pods away until its turn
	}
	for _, key := range []string{v1alpha1.LabelPolicy, v1alpha1.LabelPhase, v1alpha1.LabelReason, v1alpha1.LabelBlockedBy} {
		delete(got.Labels, key)
	}
	const key = v1alpha1.AnnotationScaleDownDisabled
	require.True(n.t, maps.Equal(got.Labels, n.original.Labels), "the labels are %v, and were %v", got.Labels, n.original.Labels)
	require.True(n.t, reflect.DeepEqual(got.Spec, n.original.Spec), "the spec is %v, and was %v", got.Spec, n.original.Spec)
	require.True(n.t, got.Annotations[key] == n.original.Annotations[key] && got.Annotations["owner"] == "shop" && !v1alpha1.Committed(got),
		"the annotations are %v, and were %v", got.Annotations, n.original.Annotations)
}

// checkMove holds that nothing but a deadline overrides a budget, a marker or a grace period.
func (n *worker) checkMove(action drain.Action, pod *corev1.Pod, graceSeconds *int64) {
	require.True(n.t, hasToMove(pod), "pod %s should have been left alone", pod.Name)
	if action != drain.ActionDelete && graceSeconds == nil && kindOf(pod) != protectedPod {
		return
	}
	state := n.state()
	require.True(n.t, v1alpha1.PhaseOf(n.node) == v1alpha1.PhaseDraining && !state.Removal.Automatic, "pod %s was hurried outside a requested drain", pod.Name)
	deadline, err := time.ParseDuration(n.node.Annotations[v1alpha1.AnnotationDeadline])
	if err != nil {
		settings := state.Settings
		if n.policy != nil && !n.annotated(v1alpha1.AnnotationUnmanaged) {
			settings = &n.policy.Spec.Settings
		}
		deadline, err = time.ParseDuration(string(settings.Drain.Deadline))
	}
	require.NoError(n.t, err, "pod %s was hurried with no deadline", pod.Name)
	grace := time.Duration(ptr.Deref(graceSeconds, *pod.Spec.TerminationGracePeriodSeconds)) * time.Second
	require.True(n.t, grace >= time.Second, "pod %s was deleted by force", pod.Name)
	if pod.DeletionTimestamp == nil && (action == drain.ActionDelete || kindOf(pod) == protectedPod) {
		require.False(n.t, time.Now().Before(state.Removal.DrainStarted.Add(deadline/2)), "pod %s had less than half of the time", pod.Name)
	}
	// A grace is in whole seconds.
	end := time.Now().Add(grace + time.Second)
	require.False(n.t, end.Before(state.Removal.DrainStarted.Add(deadline)), "pod %s is cut off at %s, before the deadline", pod.Name, end)
}

func (n *worker) checkEmpty(moment string) {
	require.True(n.t, v1alpha1.Sealed(n.node), "the node was not sealed at %s", moment)
	for _, pod := range n.pods {
		require.True(n.t, stuck(pod) || !hasToMove(pod), "pod %s was still there at %s", pod.Name, moment)
	}
}

// checkTerminate sees a call at the moment that it takes effect, which may be long after it was sent.
func (n *worker) checkTerminate(name v1alpha1.ProviderName, machine provider.Machine) {
	commit := n.commit()
	require.True(n.t, commit != nil, "the machine was terminated with no commit stored")
	require.True(n.t, commit.Provider == name && commit.ProviderID == machine.ProviderID && commit.Replace == machine.Replace,
		"the call to %s about %+v differs from the commit", name, machine)
	n.checkEmpty("the machine's termination")
}

func (n *worker) checkNodeMayGo() {
	commit := n.commit()
	require.True(n.t, n.state().Phase == v1alpha1.PhaseTerminated && commit != nil, "the Node was deleted before it was terminated")
	require.True(n.t, !n.state().Removal.TakenOver(n.node), "the Node of another machine was deleted")
	if commit.Provider.Terminates() {
		require.True(n.t, n.reportedGone, "the Node was deleted before its machine was reported gone")
	} else {
		n.checkEmpty("the Node's deletion")
	}
}

// checkWaitIsExplained holds of a controller at rest.
func (n *worker) checkWaitIsExplained() {
	phase, blocked := v1alpha1.PhaseOf(n.node), v1alpha1.BlockedBy(n.node) != ""
	require.True(n.t, phase == n.state().Phase, "the label and the record differ")
	require.True(n.t, blocked == n.annotated(v1alpha1.AnnotationDetail), "blocked-by and the detail do not go together")
	state, triggered := n.state(), strings.Contains(n.node.Annotations[v1alpha1.AnnotationDetail], "matches trigger")
	require.True(n.t, !blocked || triggered || phase != v1alpha1.PhaseInService, "a node in service is blocked")
	require.False(n.t, state.KeptDrained() && ((blocked && v1alpha1.BlockedBy(n.node) != v1alpha1.CauseLoadBalancer) || v1alpha1.Sealed(n.node)), "a node that is kept drained is blocked or sealed")
	require.True(n.t, blocked || !phase.Leaving() || state.KeptDrained() || !n.leader.wakeAt[n.name].IsZero(), "the node waits for nothing, and does not say why")
}
