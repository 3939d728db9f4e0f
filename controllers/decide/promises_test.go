package decide_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/controllers/decide"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/statemachine"
)

// seed makes the histories repeatable, unless the caller has chosen a seed, which it reports.
func seed(t *testing.T) (chosen bool) {
	t.Helper()
	chosen = os.Getenv("RAPID_SEED") != ""
	flag.Visit(func(f *flag.Flag) { chosen = chosen || f.Name == "rapid.seed" })
	if !chosen {
		require.NoError(t, flag.Lookup("rapid.seed").Value.Set("1"))
		// Under -short rapid runs a fifth of its checks, too few to reach every transition.
		if checks := flag.Lookup("rapid.checks"); testing.Short() && checks.Value.String() == checks.DefValue {
			require.NoError(t, checks.Value.Set("500"))
		}
	}
	return chosen
}

// To search further: go test ./controllers/decide -run Promises -rapid.seed=0 -rapid.checks=10000.
func TestPromisesHoldWhateverHappens(t *testing.T) {
	chosen := seed(t)
	t.Parallel()
	seen := map[statemachine.Event]int{}
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t, seen)
		actions := map[string]func(*rapid.T){}
		for name, event := range w.events() {
			actions[name] = func(*rapid.T) {
				if w.node != nil {
					event()
					w.run()
				}
			}
		}
		t.Repeat(actions)
		w.checkEnding()
	})

	t.Log("transitions:", seen)
	for _, transition := range statemachine.Transitions() {
		require.True(t, chosen || seen[transition.Event] > 0, "no history reached %s, so nothing was shown about it", transition.Event)
	}
}

func (w *world) must(holds bool, format string, args ...any) {
	if holds {
		return
	}
	w.t.Helper()
	if w.node != nil {
		w.t.Logf("at %s, machine %s\nlabels: %v\nannotations: %v", w.now, w.machine, w.node.Labels, w.node.Annotations)
	}
	w.t.Fatal(fmt.Sprintf(format, args...))
}

func (w *world) commit() *v1alpha1.Commit {
	commit, err := v1alpha1.ReadCommit(w.node)
	w.must(err == nil, "the stored commit is unreadable: %v", err)
	return commit
}

// checkWrite sees each of the controller's writes just before it is stored.
func (w *world) checkWrite(d decide.Decision) {
	before, committed := w.state(), v1alpha1.Committed(w.node)
	after, err := v1alpha1.ReadState(d.Node)
	w.must(err == nil, "the written state is unreadable: %v", err)
	w.must(reflect.DeepEqual(w.node.Status, d.Node.Status), "the Node's status was written")

	if t := d.Transition; t == nil {
		w.must(before.Phase == after.Phase, "the phase went from %q to %q with no transition", before.Phase, after.Phase)
	} else {
		w.seen[t.Event]++
		w.must(slices.ContainsFunc(statemachine.Transitions(), func(legal statemachine.Transition) bool {
			return legal.Event == t.Event && legal.From == before.Phase && legal.To == after.Phase
		}), "%s from %q to %q is not legal", t.Event, before.Phase, after.Phase)
		w.must(t.Event != statemachine.Admit || !w.annotated(preDrainHold), "the drain started under a hold")
	}
	if before.Removal != nil && (committed || w.node.DeletionTimestamp != nil) {
		w.must(after.Removal != nil, "a removal that is past cancelling was cancelled")
	} else if before.Removal != nil && v1alpha1.PhaseOf(w.node) == v1alpha1.PhaseInService {
		w.must(after.Removal == nil, "a cancel was ignored")
	}
	if before.Removal.TakenOver(w.node) && before.Request == nil && after.Removal != nil {
		w.must(!v1alpha1.Committed(d.Node) && (after.Phase == before.Phase || before.Phase == v1alpha1.PhaseTerminated),
			"a removal went on after another machine took over the Node")
	}
	if !committed && v1alpha1.Committed(d.Node) && after.Phase != v1alpha1.PhaseTerminated {
		w.must(!w.annotated(preTerminateHold), "the commit was made under a hold")
		w.checkEmpty("the commit")
	}
	if after.Removal == nil {
		w.checkRestored(d.Node)
	}
}

func (w *world) annotated(key string) bool { return w.node.Annotations[key] != "" }

func (w *world) checkRestored(node *corev1.Node) {
	got := node.DeepCopy()
	for _, key := range []string{v1alpha1.LabelPolicy, v1alpha1.LabelPhase, v1alpha1.LabelReason, v1alpha1.LabelBlockedBy} {
		delete(got.Labels, key)
	}
	const key = v1alpha1.AnnotationScaleDownDisabled
	w.must(maps.Equal(got.Labels, w.original.Labels), "the labels are %v, and were %v", got.Labels, w.original.Labels)
	w.must(reflect.DeepEqual(got.Spec, w.original.Spec), "the spec is %v, and was %v", got.Spec, w.original.Spec)
	w.must(got.Annotations[key] == w.original.Annotations[key] && got.Annotations["owner"] == "shop" && !v1alpha1.Committed(got),
		"the annotations are %v, and were %v", got.Annotations, w.original.Annotations)
}

// checkMove holds that nothing but a deadline overrides a budget, a marker or a grace period.
func (w *world) checkMove(move drain.Move, pod corev1.Pod) {
	w.must(kindOf(pod) != daemonPod && kindOf(pod) != finishedPod, "pod %s should have been left alone", pod.Name)
	if move.Action != drain.ActionDelete && move.GraceSeconds == 0 && kindOf(pod) != protectedPod {
		return
	}
	state := w.state()
	w.must(v1alpha1.PhaseOf(w.node) == v1alpha1.PhaseDraining && !state.Removal.Automatic, "pod %s was hurried outside a requested drain", pod.Name)
	deadline, err := time.ParseDuration(w.node.Annotations[v1alpha1.AnnotationDeadline])
	if err != nil {
		settings := state.Settings
		if w.policy != nil && !w.annotated(v1alpha1.AnnotationUnmanaged) {
			settings = &w.policy.Spec.Settings
		}
		deadline, err = time.ParseDuration(string(settings.Drain.Deadline))
	}
	w.must(err == nil, "pod %s was hurried with no deadline", pod.Name)
	w.must(move.GraceSeconds >= 1 || move.Action == drain.ActionEvict, "pod %s was deleted by force", pod.Name)
	if pod.DeletionTimestamp == nil && (move.Action == drain.ActionDelete || kindOf(pod) == protectedPod) {
		w.must(!w.now.Before(state.Removal.DrainStarted.Add(deadline/2)), "pod %s had less than half of the time", pod.Name)
	}
	// A grace is in whole seconds.
	end := w.now.Add(cmp.Or(time.Duration(move.GraceSeconds)*time.Second, podGrace) + time.Second)
	w.must(!end.Before(state.Removal.DrainStarted.Add(deadline)), "pod %s is cut off at %s, before the deadline", pod.Name, end)
}

func (w *world) checkEmpty(occasion string) {
	w.must(v1alpha1.Sealed(w.node), "the node was not sealed at %s", occasion)
	for _, pod := range w.pods {
		stuck := pod.DeletionTimestamp != nil && !w.now.Before(pod.DeletionTimestamp.Add(v1alpha1.DefaultStuckAfter))
		w.must(stuck || kindOf(pod) == daemonPod || kindOf(pod) == finishedPod, "pod %s was still there at %s", pod.Name, occasion)
	}
}

// checkTerminate sees a call at the moment that it takes effect, which may be long after it was sent.
func (w *world) checkTerminate(call decide.Call) {
	commit := w.commit()
	w.must(commit != nil, "the machine was terminated with no commit stored")
	w.must(commit.Provider == call.Provider && commit.ProviderID == call.Machine.ProviderID && commit.Replace == call.Machine.Replace,
		"the call %+v differs from the commit", call)
	w.checkEmpty("the machine's termination")
}

func (w *world) checkNodeMayGo() {
	commit := w.commit()
	w.must(w.state().Phase == v1alpha1.PhaseTerminated && commit != nil, "the Node was deleted before it was terminated")
	w.must(!w.state().Removal.TakenOver(w.node), "the Node of another machine was deleted")
	if commit.Provider.Terminates() {
		w.must(w.reportedGone, "the Node was deleted before its machine was reported gone")
	} else {
		w.checkEmpty("the Node's deletion")
	}
}

// checkWaitIsExplained holds of a controller at rest.
func (w *world) checkWaitIsExplained() {
	if w.node == nil {
		return
	}
	phase, blocked := v1alpha1.PhaseOf(w.node), v1alpha1.BlockedBy(w.node) != ""
	w.must(phase == w.state().Phase, "the label and the record differ")
	w.must(blocked == w.annotated(v1alpha1.AnnotationDetail), "blocked-by and the detail do not go together")
	w.must(!blocked || phase != v1alpha1.PhaseInService, "a node in service is blocked")
	w.must(blocked || !phase.Leaving() || !w.wakeAt.IsZero(), "the node waits for nothing, and does not say why")
}

// checkEnding stops the faults, and then takes the obstacles away too.
func (w *world) checkEnding() {
	w.fault = healthy
	w.runUntil("gone, in service or blocked", func() bool {
		return !v1alpha1.PhaseOf(w.node).Leaving() || v1alpha1.BlockedBy(w.node) != ""
	})
	if w.node == nil {
		return
	}

	if w.state().Removal.TakenOver(w.node) {
		w.must(v1alpha1.BlockedBy(w.node) == v1alpha1.CauseState, "the takeover is not reported")
		w.deleteNode()
		if w.rest(); w.node == nil {
			return
		}
	}
	removal := cmp.Or(w.state().Removal, &v1alpha1.Removal{Automatic: true})
	w.noSlot, w.noRoom, w.localData, w.deleteRefused = false, false, false, false
	w.annotate(preDrainHold, "")
	w.annotate(preTerminateHold, "")
	w.removePods(func(pod corev1.Pod) bool { return kindOf(pod) == protectedPod })
	// Only a lifted commit may end a request now, by letting the loss of the policy cancel it.
	mayStay := removal.Automatic || (w.node.DeletionTimestamp == nil && v1alpha1.Committed(w.node))
	w.runUntil("gone", func() bool {
		w.budgetAllows = true
		return mayStay && !v1alpha1.PhaseOf(w.node).Leaving()
	})
}

// runUntil moves the clock only as the controller asks, so a timer that it forgets leaves the node stuck.
func (w *world) runUntil(goal string, reached func() bool) {
	for range 100 {
		if w.rest(); w.node == nil || reached() {
			return
		}
		if !w.stopPods() && !w.finishMachine() {
			w.advance(max(w.wakeAt.Sub(w.now), 0))
		}
	}
	w.must(false, "the node never ends up %s", goal)
}
