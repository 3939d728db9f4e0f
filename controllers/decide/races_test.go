package decide_test

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/provider"
	"github.com/sundown-dev/sundown/statemachine"
)

// These races take too many steps in the right order for a short random search to come upon them.

func TestPromisesHoldWhenADeadlineIsWithdrawnBehindTheCache(t *testing.T) {
	seed(t)
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t, map[statemachine.Event]int{})
		w.policy.Spec.Drain.Deadline = ""
		w.annotate(v1alpha1.AnnotationDeadline, "45s")
		w.annotate(preTerminateHold, "true")
		w.events()["label"]()
		w.rest()

		if pick(w, "cancelled", true, false) {
			w.events()["cancel"]()
		} else {
			w.annotate(v1alpha1.AnnotationDeadline, "")
		}
		w.advance(pick(w, "lag", 20*time.Second, time.Minute))
		w.reconcile(false)
		w.checkEnding()
	})
}

func TestPromisesHoldWhenACrashedLeadersCallOutlivesARefusal(t *testing.T) {
	seed(t)
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t, map[statemachine.Event]int{})
		w.policy.Spec.Provider, w.policy.Spec.Drain, w.pods = v1alpha1.ProviderHTTP, v1alpha1.DrainSpec{}, nil
		w.events()["label"]()
		for rounds := 0; !v1alpha1.Committed(w.node) || len(w.inFlight) == 0; rounds++ {
			w.must(rounds < 25, "Terminate is never called")
			w.advance(settle)
			w.round()
		}

		late := w.inFlight
		w.memory, w.inFlight, w.fault = nil, nil, pick(w, "fault", refusesTerminate, refusesAll)
		w.rest()
		w.advance(pick(w, "delay", 0, time.Second, provider.CallTimeout-time.Second))
		w.rest()
		w.events()["cancel"]()
		w.inFlight, w.fault = late, healthy
		w.checkEnding()
	})
}
