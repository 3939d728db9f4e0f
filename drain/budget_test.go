package drain

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// newBudget selects every pod, and expects three.
func newBudget(healthy, desired int32) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", ResourceVersion: "2"},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}, MinAvailable: new(intstr.FromInt32(desired))},
		Status:     policyv1.PodDisruptionBudgetStatus{ExpectedPods: 3, CurrentHealthy: healthy, DesiredHealthy: desired, DisruptionsAllowed: max(healthy-desired, 0)},
	}
}

func TestBudgetsAreJudgedAsTheAPIServerDoes(t *testing.T) {
	stale, lenient := newBudget(3, 2), newBudget(1, 2)
	stale.Generation, lenient.Spec.UnhealthyPodEvictionPolicy = 1, new(policyv1.AlwaysAllow)
	justUsed := newBudget(3, 2)
	justUsed.Status.DisruptionsAllowed = 0
	for name, c := range map[string]struct {
		pod     corev1.Pod
		budgets budgets
		want    prediction
		says    string
	}{
		"none":              {newPod("p"), nil, unlimited, ""},
		"room":              {newPod("p"), budgets{newBudget(3, 2)}, withinBudget, ""},
		"used up":           {newPod("p"), budgets{newBudget(2, 2)}, denied, "allows 0 disruptions (2 of 3 healthy)"},
		"just used up":      {newPod("p"), budgets{justUsed}, denied, "allows 0 disruptions (3 of 3 healthy before the last eviction)"},
		"impossible":        {newPod("p"), budgets{newBudget(3, 3)}, denied, "can never allow"},
		"stale":             {newPod("p"), budgets{stale}, denied, "has not caught up"},
		"two":               {newPod("p"), budgets{newBudget(3, 2), newBudget(3, 2)}, denied, "matches 2 PodDisruptionBudgets"},
		"pending":           {newPod("p", inPhase(corev1.PodPending)), budgets{newBudget(0, 2)}, unlimited, ""},
		"unready, healthy":  {newPod("p", unready), budgets{newBudget(2, 2)}, unlimited, ""},
		"unready, degraded": {newPod("p", unready), budgets{newBudget(1, 2)}, denied, "AlwaysAllow"},
		"unready, allowed":  {newPod("p", unready), budgets{lenient}, unlimited, ""},
	} {
		if got := c.budgets.predict(&c.pod); got != c.want {
			t.Errorf("%s: verdict %d, want %d", name, got, c.want)
		} else if got == denied && !strings.Contains(c.budgets.explain(&c.pod), c.says) {
			t.Errorf("%s: %q lacks %q", name, c.budgets.explain(&c.pod), c.says)
		}
	}
}

func TestAnEvictionIsRepeatedOnlyWithAReason(t *testing.T) {
	later := noon.Add(time.Minute)
	refused := Attempt{Outcome: RefusedByBudget, Stamp: "an older budget", RetryAt: later}
	for name, c := range map[string]struct {
		healthy         int32
		last            Attempt
		moves, blockers int
		strict          bool
	}{
		"a first attempt always goes": {2, Attempt{}, 1, 0, false},
		"in flight":                   {3, Attempt{InFlight: true}, 0, 0, false},
		"accepted":                    {3, Attempt{Outcome: Accepted, RetryAt: later}, 0, 0, false},
		"the budget still refuses":    {2, refused, 0, 1, false},
		"the budget now allows":       {3, refused, 1, 1, true},
		"the fallback is due":         {2, Attempt{Outcome: RefusedByBudget, RetryAt: noon}, 1, 1, false},
		"backing off":                 {3, Attempt{Outcome: Refused, RetryAt: later}, 0, 1, false},
		"backed off":                  {3, Attempt{Outcome: Refused, RetryAt: noon}, 1, 1, false},
	} {
		s := snapshotOf(newPod("p"))
		s.Budgets = append(s.Budgets, *newBudget(c.healthy, 2))
		pass := NewPlan(noon, s, Progress{}).Next(Attempts{{ActionEvict, "p"}: c.last})
		switch {
		case len(pass.Moves) != c.moves || len(pass.Blockers) != c.blockers:
			t.Errorf("%s: got %+v, want %d moves and %d blockers", name, pass, c.moves, c.blockers)
		case c.moves > 0 && (pass.Moves[0].Budget != nil && pass.Moves[0].Budget.Strict) != c.strict:
			t.Errorf("%s: ration %+v, want strict: %t", name, pass.Moves[0].Budget, c.strict)
		case c.moves == 0 && c.blockers > 0 && !pass.WakeAt.Equal(later):
			t.Errorf("%s: wakes at %s, want %s", name, pass.WakeAt, later)
		}
	}
}
