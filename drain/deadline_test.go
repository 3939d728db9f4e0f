package drain

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

var doNotDisrupt = annotated(v1alpha1.AnnotationDoNotDisrupt, "true")

func withGrace(grace time.Duration) podOption {
	return func(p *corev1.Pod) { p.Spec.TerminationGracePeriodSeconds = new(seconds(grace)) }
}

// evictionOf is the attempts of a drain whose only one is the eviction of pod p.
func evictionOf(attempt Attempt) Attempts { return Attempts{{ActionEvict, "p"}: attempt} }

// refusedAt is an eviction that was first asked for, and refused, at that time.
func refusedAt(at time.Time) Attempt {
	return Attempt{Since: at, Queued: at, Sent: at, Outcome: Refused, Message: "no", RetryAt: noon.Add(time.Minute)}
}

func TestADeadlineLeavesEachPodAllTheGraceThatItCan(t *testing.T) {
	for name, c := range map[string]struct {
		pod   corev1.Pod
		left  time.Duration
		grace int64 // 0: not deleted
		wake  time.Duration
	}{
		"not yet":           {newPod("p", doNotDisrupt), 100 * time.Second, 0, 70 * time.Second},
		"just in time":      {newPod("p", doNotDisrupt), 30 * time.Second, 30, 0},
		"a late timer":      {newPod("p"), 29900 * time.Millisecond, 30, 0},
		"what is left":      {newPod("p"), 10 * time.Second, 10, 0},
		"long past":         {newPod("p"), -time.Hour, 1, 0},
		"no grace":          {newPod("p", withGrace(0)), 0, 1, 0},
		"stopping too late": {newPod("p", deleted(20*time.Second, 600)), time.Minute, 80, 0},
		"stopping in time":  {newPod("p", deleted(20*time.Second, 30)), time.Minute, 0, 0},
		"our own":           {newPod("p", ours), -time.Hour, 0, 0},
	} {
		progress := Progress{Started: noon.Add(-2 * time.Hour), Deadline: noon.Add(c.left)}
		pass := NewPlan(noon, snapshotOf(c.pod), progress).Next(evictionOf(refusedAt(noon)))
		i := slices.IndexFunc(pass.Moves, func(m Move) bool { return m.Action == ActionDelete })
		if (i >= 0) != (c.grace > 0) || (i >= 0 && pass.Moves[i].GraceSeconds != c.grace) {
			t.Errorf("%s: got %+v, want a grace of %d", name, pass.Moves, c.grace)
		}
		if c.wake > 0 && !pass.WakeAt.Equal(noon.Add(c.wake)) {
			t.Errorf("%s: wakes at %s, want %s after noon", name, pass.WakeAt, c.wake)
		}
	}
}

func TestAProtectedPodHasHalfOfTheTimeSinceTheDeadlineWasSet(t *testing.T) {
	s := snapshotOf(newPod("p", doNotDisrupt, withGrace(time.Hour)))
	progress := Progress{Started: noon.Add(-time.Hour), DeadlineSeen: noon, Deadline: noon.Add(10 * time.Minute)}

	early := NewPlan(noon.Add(time.Minute), s, progress).Next(nil)
	require.Empty(t, early.Moves)
	require.Equal(t, noon.Add(5*time.Minute), early.WakeAt)

	moves := NewPlan(early.WakeAt, s, progress).Next(nil).Moves
	require.Len(t, moves, 1)
	assert.Equal(t, ActionEvict, moves[0].Action)
	assert.EqualValues(t, 300, moves[0].GraceSeconds)
}

func TestADeleteComesOnlyAfterALastEvictionAttempt(t *testing.T) {
	progress := Progress{Started: noon.Add(-time.Hour), Deadline: noon.Add(20 * time.Second)}
	out := func(ago time.Duration) Attempt {
		return Attempt{InFlight: true, Queued: noon.Add(-ago), Sent: noon.Add(-ago), Deadline: progress.Deadline}
	}
	for name, c := range map[string]struct {
		last Attempt
		want Action
	}{
		"never asked":          {Attempt{}, ActionEvict},
		"refused long ago":     {refusedAt(noon.Add(-time.Minute)), ActionEvict},
		"refused just now":     {refusedAt(noon), ActionDelete},
		"out":                  {out(time.Second), ""},
		"queued":               {Attempt{InFlight: true, Queued: noon.Add(-9 * time.Second), Deadline: progress.Deadline}, ""},
		"hanging":              {out(evictionTimeout), ActionDelete},
		"accepted":             {Attempt{Outcome: Accepted, Sent: noon}, ""},
		"accepted to no avail": {Attempt{Outcome: Accepted, Sent: noon.Add(-evictionTimeout)}, ActionDelete},
	} {
		pass := NewPlan(noon, snapshotOf(newPod("p")), progress).Next(evictionOf(c.last))
		if c.want == "" {
			assert.Empty(t, pass.Moves, name)
			assert.WithinRange(t, pass.WakeAt, noon.Add(1), noon.Add(evictionTimeout), name)
		} else if assert.Len(t, pass.Moves, 1, name) {
			assert.Equal(t, c.want, pass.Moves[0].Action, name)
		}
	}
}

func TestAnEvictionIsStillTriedWhileTheDeleteIsRefused(t *testing.T) {
	progress := Progress{Started: noon.Add(-time.Hour), Deadline: noon}
	eviction, deletion := refusedAt(noon), refusedAt(noon)
	eviction.RetryAt, deletion.Deadline, deletion.Stamp = noon, noon, Clock(noon)

	pass := NewPlan(noon, snapshotOf(newPod("p")), progress).Next(Attempts{{ActionEvict, "p"}: eviction, {ActionDelete, "p"}: deletion})

	require.Len(t, pass.Moves, 1)
	assert.Equal(t, ActionEvict, pass.Moves[0].Action)
	require.Len(t, pass.Blockers, 1)
	assert.Contains(t, pass.Blockers[0].Message, "deleting it was refused")
}

func TestAQueuedMoveIsWantedOnlyUnderItsOwnDeadline(t *testing.T) {
	deadline := noon.Add(10 * time.Second)
	queued := Attempt{InFlight: true, Queued: noon, Deadline: deadline}
	for action, attempts := range map[Action]Attempts{
		ActionEvict:  evictionOf(queued),
		ActionDelete: {{ActionEvict, "p"}: refusedAt(noon), {ActionDelete, "p"}: queued},
	} {
		wanted := func(deadline time.Time) []Target {
			return NewPlan(noon, snapshotOf(newPod("p")), Progress{Started: noon.Add(-time.Hour), Deadline: deadline}).Next(attempts).Wanted
		}
		assert.Equal(t, []Target{{action, "p"}}, wanted(deadline))
		assert.Empty(t, wanted(time.Time{}), "%s, after a withdrawal", action)
		assert.Empty(t, wanted(deadline.Add(time.Second)), "%s, after a short extension", action)
		assert.Empty(t, wanted(deadline.Add(time.Hour)), "%s, after a long one", action)
	}
}

func TestThePodsThatADeadlineWouldCutShortAreNamed(t *testing.T) {
	long := withGrace(8 * time.Minute)
	s := snapshotOf(
		newPod("quick", doNotDisrupt), newPod("free", long), newPod("exact", withGrace(10*time.Minute)), newPod("stopping", deleted(0, 600)),
		newPod("own", ours, withGrace(time.Hour)), newPod("daemon", ownedBy("DaemonSet"), withGrace(time.Hour)),
		newPod("slow", withGrace(time.Hour)), newPod("stopping-slowly", deleted(0, 3600)),
		newPod("protected", long, doNotDisrupt), newPod("critical", long, systemCritical), newPod("budgeted", long, labelled("app", "db")),
		newPod("agent", long, ownedBy("DaemonSet"), annotated(autoscalerEvictDaemons, "true")),
	)
	s.Budgets = []policyv1.PodDisruptionBudget{{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db"},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "db"}}},
	}}
	plan := NewPlan(noon, s, Progress{})

	var got []string
	for _, warning := range plan.CutShort(noon.Add(10 * time.Minute)) {
		got = append(got, strings.TrimSuffix(warning, "; set a later deadline to avoid that"))
	}

	const may = ": the deadline may cut short its grace of 8m0s, to 5m0s if it has to wait"
	assert.ElementsMatch(t, []string{
		"pod shop/slow: the deadline would cut short its grace of 1h0m0s, to 10m0s at most",
		"pod shop/stopping-slowly: the deadline would cut short its grace, which ends at 2030-01-02T13:00:00Z",
		"pod shop/protected" + may, "pod shop/critical" + may, "pod shop/budgeted" + may, "pod shop/agent" + may,
	}, got)
	assert.Empty(t, plan.CutShort(time.Time{}))
}
