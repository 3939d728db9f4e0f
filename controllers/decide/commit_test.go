package decide

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
	"github.com/sundown-dev/sundown/provider"
)

// refuseUntilCancelled steps a drained node, once a second, against a provider that refuses every
// terminate. It returns the last decision and how long that took.
func refuseUntilCancelled(t *testing.T, onCommit func(*v1alpha1.TerminationPolicy)) (Decision, time.Duration) {
	t.Helper()
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	policy := &v1alpha1.TerminationPolicy{ObjectMeta: metav1.ObjectMeta{Name: "p"}, Spec: v1alpha1.TerminationPolicySpec{
		Settings: v1alpha1.Settings{Provider: v1alpha1.ProviderHTTP}, Underutilized: &v1alpha1.UnderutilizedSpec{TerminateAfter: "1s"},
	}}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n", Labels: map[string]string{v1alpha1.LabelPhase: "drained"}}}
	require.NoError(t, v1alpha1.WriteState(node, v1alpha1.State{
		Phase: v1alpha1.PhaseDrained, Removal: &v1alpha1.Removal{Request: v1alpha1.Request{At: start}, Automatic: true},
	}))
	reports := map[Errand]Report{}
	for now := start; now.Before(start.Add(time.Hour)); now = now.Add(time.Second) {
		if v1alpha1.Committed(node) {
			onCommit(policy)
		}
		empty := &drain.Snapshot{Node: node}
		d, err := Step(now, View{
			Node: node, Policy: policy, Reports: reports, SealHoldsAt: start, CommittedHere: true,
			Snapshot: empty, Live: empty, LocalData: new([]drain.Blocker), MaySeal: new(true),
		})
		require.NoError(t, err)
		if node = d.Node; d.Transition != nil {
			require.Equal(t, v1alpha1.PhaseInService, d.Transition.To)
			return d, now.Sub(start)
		}
		for _, call := range d.Calls {
			var answer error
			if call.Errand == TerminateMachine {
				answer = &provider.Refusal{Message: "protected"}
			}
			reports[call.Errand] = reports[call.Errand].After(now, call, provider.Running, answer)
		}
	}
	require.FailNow(t, "the node is still leaving after an hour")
	return Decision{}, 0
}

func TestAnAutomaticRemovalThatIsAlwaysRefusedGivesUp(t *testing.T) {
	d, took := refuseUntilCancelled(t, func(*v1alpha1.TerminationPolicy) {})
	require.Contains(t, d.Headline.Message, "giveUpAfter")
	require.InDelta(t, v1alpha1.DefaultGiveUpAfter.Seconds(), took.Seconds(), 30)
}

func TestALiftedCommitLetsAPolicyEditCancel(t *testing.T) {
	d, _ := refuseUntilCancelled(t, func(policy *v1alpha1.TerminationPolicy) { policy.Spec.Underutilized = nil })
	require.Contains(t, d.Headline.Message, "no longer removes")
}
