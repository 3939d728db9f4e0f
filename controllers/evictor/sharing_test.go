package evictor

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sundown-dev/sundown/drain"
)

func TestAHungRequestLosesItsTurnOnlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, start := newGate(1), time.Now()
		hung := g.enter(t.Context(), slotTimeout)
		defer g.enter(t.Context(), slotTimeout)()
		if waited := time.Since(start); waited < slotTimeout {
			t.Errorf("the second request went after %s", waited)
		}
		hung()
		abandoned, cancel := context.WithCancel(t.Context())
		cancel()
		g.enter(abandoned, slotTimeout)()
		if len(g) != 1 {
			t.Error("the second request's turn was given away")
		}
	})
}

func TestNodesShareABudgetsDisruptions(t *testing.T) {
	woken := sets.New[string]()
	e := New(Options{Wake: func(node string) { woken.Insert(node) }})
	retry := func(version string) *drain.Ration {
		return &drain.Ration{UID: "web", ResourceVersion: version, Allowed: 1, Strict: true}
	}
	spend := func(what, node string, ration *drain.Ration, want bool) *budgetTracker {
		t.Helper()
		l, granted := e.spend(node, ration)
		if granted != want {
			t.Fatalf("%s: granted is %t", what, granted)
		}
		return l
	}

	l := spend("the one disruption", "a", retry("1"), true)
	spend("one too many", "b", retry("1"), false)
	if e.refund(l, retry("1")); !woken.Has("b") {
		t.Error("a refund did not wake the node that waits")
	}
	spend("the refunded disruption", "b", retry("1"), true)
	spend("a newer budget", "a", retry("2"), true)
	e.refund(l, retry("1"))
	spend("after a refund to the older budget", "b", retry("2"), false)
	spend("a first attempt", "b", &drain.Ration{UID: "web", ResourceVersion: "2", Allowed: 1}, true)

	e.Forget("a")
	if e.Forget("b"); len(e.budgets) != 0 {
		t.Error("the budgetTracker outlived its nodes")
	}
}
