package termination

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/provider"
)

// These races take too many steps in the right order for a short random search to come upon them.

func TestPromisesHoldWhenADeadlineIsWithdrawnBehindTheCache(t *testing.T) {
	checkHistories(t, 40, func(w *world) {
		n := w.workers[0]
		w.changePolicy(func(spec *v1alpha1.TerminationPolicySpec) { spec.Drain.Deadline, spec.Underutilized = "", nil })
		n.annotate(v1alpha1.AnnotationDeadline, "45s")
		n.annotate(preTerminateHold, "true")
		n.events()["label"]()
		w.rest()

		if pick(w, "cancelled", true, false) {
			n.events()["cancel"]()
		} else {
			n.annotate(v1alpha1.AnnotationDeadline, "")
		}
		w.advance(pick(w, "lag", 20*time.Second, time.Minute))
		n.reconcile()
		w.checkEnding()
	})
}

func TestPromisesHoldWhenACrashedLeadersCallOutlivesARefusal(t *testing.T) {
	checkHistories(t, 20, func(w *world) {
		n := w.workers[0]
		w.changePolicy(func(spec *v1alpha1.TerminationPolicySpec) {
			spec.Provider, spec.Drain, spec.Underutilized = v1alpha1.ProviderHTTP, v1alpha1.DrainSpec{}, nil
		})
		n.pods = nil
		n.events()["label"]()
		terminates := func(r *request) bool { return r.kind == terminateRequest }
		for rounds := 0; !slices.ContainsFunc(w.pending(), terminates); rounds++ {
			require.Less(w.t, rounds, 25, "Terminate is never called")
			w.advance(settle)
			w.round()
		}

		late := w.pending()[slices.IndexFunc(w.pending(), terminates)]
		w.withhold(late)
		w.startLeader()
		n.fault = pick(w, "fault", refusesTerminate, refusesAll)
		w.rest()
		w.advance(pick(w, "delay", 0, time.Second, provider.CallTimeout-time.Second))
		w.rest()
		n.events()["cancel"]()
		n.fault = healthy
		late.serve()
		w.checkEnding()
	})
}

func TestPromisesHoldWhenAPodIsBoundBehindTheCacheAsTheSealSettles(t *testing.T) {
	checkHistories(t, 10, func(w *world) {
		n := w.workers[0]
		w.changePolicy(func(spec *v1alpha1.TerminationPolicySpec) { spec.Drain, spec.Underutilized = v1alpha1.DrainSpec{}, nil })
		n.pods = nil
		n.events()["label"]()
		w.rest()
		require.True(w.t, v1alpha1.Sealed(n.node))

		n.addPod(pick(w, "pod", plainPod, tolerantPod, protectedPod))
		require.Len(w.t, n.pods, 1)
		w.advance(settle)
		n.reconcile()
		require.Equal(w.t, v1alpha1.PhaseDraining, n.state().Phase)
		w.checkEnding()
	})
}

func TestPromisesHoldWhenEveryNodeIsIdleAtOnce(t *testing.T) {
	seen := checkHistories(t, 10, func(w *world) {
		// With a slot for each node, only the limit on scale-downs holds them back.
		w.changePolicy(func(spec *v1alpha1.TerminationPolicySpec) {
			spec.MaxConcurrent = new(intstr.FromInt(len(w.workers)))
			spec.Underutilized = &v1alpha1.UnderutilizedSpec{TerminateAfter: "0s", GiveUpAfter: "1m", MinNodes: new(int32(0))}
		})
		for _, n := range w.workers {
			delete(n.original.Annotations, v1alpha1.AnnotationScaleDownDisabled)
			n.annotate(v1alpha1.AnnotationScaleDownDisabled, "")
			n.removePods(func(*corev1.Pod) bool { return true })
			n.addPod(pick(w, "pod", plainPod, tolerantPod, daemonPod))
		}
		w.catchUp()
		w.run()
		w.run()
		w.checkEnding()
	})
	require.True(t, seen == nil || seen.waitsForScaleDown > 0, "no scale-down ever waited for another")
}

func TestPromisesHoldWhenANewLeadersCacheMissesADrain(t *testing.T) {
	checkHistories(t, 5, func(w *world) {
		older, newer := w.workers[0], w.workers[1]
		w.changePolicy(func(spec *v1alpha1.TerminationPolicySpec) {
			spec.MaxConcurrent, spec.Underutilized = new(intstr.FromInt32(0)), nil
		})
		w.rest()
		older.deleteRefused = true
		older.events()["label"]()
		w.rest()
		newer.events()["label"]()
		w.rest()

		// The older request is blocked, so the newer one gets the slot.
		w.changePolicy(func(spec *v1alpha1.TerminationPolicySpec) { spec.MaxConcurrent = new(intstr.FromInt32(1)) })
		older.reconcile()
		w.catchUp()
		newer.reconcile()
		require.Equal(w.t, v1alpha1.PhaseDraining, newer.state().Phase)

		// To the new leader, the older request is first in a queue for a free slot.
		older.deleteRefused = false
		w.startLeader()
		for range 3 {
			older.reconcile()
			w.deliver(func(*request) bool { return true })
		}
		require.Equal(w.t, v1alpha1.CauseConcurrency, v1alpha1.BlockedBy(older.node))
		w.checkEnding()
	})
}
