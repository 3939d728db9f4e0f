package decide

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
	"github.com/sundown-dev/sundown/drain"
)

func TestAPassedCheckAgesOnlyWhileTheNodeIsBlocked(t *testing.T) {
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n", Labels: map[string]string{v1alpha1.LabelPhase: "terminable", v1alpha1.LabelPolicy: "p"}}}
	require.NoError(t, v1alpha1.WriteState(node, v1alpha1.State{Phase: v1alpha1.PhaseTerminable, Removal: &v1alpha1.Removal{Request: v1alpha1.Request{At: start}}}))
	view := View{
		Node: node, Policy: &v1alpha1.TerminationPolicy{ObjectMeta: metav1.ObjectMeta{Name: "p"}},
		Snapshot: &drain.Snapshot{Node: node}, Turn: new(true), Slot: new(true),
	}
	first, err := Step(start, view)
	require.NoError(t, err)
	require.Len(t, first.Calls, 1)
	view.Reports = map[Errand]Report{TryDelete: Report{}.After(start, first.Calls[0], "", nil)}

	afterQueueing, err := Step(start.Add(time.Minute), view)
	require.NoError(t, err)
	require.Equal(t, first.Calls, afterQueueing.Calls)
	require.Nil(t, afterQueueing.Transition)

	view.UnblockedSince = start
	afterBacklog, err := Step(start.Add(time.Minute), view)
	require.NoError(t, err)
	require.Equal(t, v1alpha1.PhaseDraining, v1alpha1.PhaseOf(afterBacklog.Node))
}
