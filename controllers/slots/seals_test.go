package slots_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

func TestSealsCountFromTheGrantUntilTheyComeOff(t *testing.T) {
	w := newWorld(t)
	a, b := w.show("a", 1, v1alpha1.PhaseDraining, ""), w.show("b", 2, v1alpha1.PhaseDraining, "")
	require.True(t, w.ClaimSeal(a, 1))
	require.True(t, w.ClaimSeal(a, 1), "the write is tried again")
	require.False(t, w.ClaimSeal(b, 1))

	sealed := a.DeepCopy()
	v1alpha1.SetSealed(sealed, true)
	w.version++
	sealed.ResourceVersion = strconv.Itoa(w.version)
	w.Observe(sealed)
	require.Empty(t, w.woken)
	require.False(t, w.ClaimSeal(b, 1))

	w.show("a", 1, v1alpha1.PhaseDrained, v1alpha1.CauseHold)
	require.Equal(t, []string{"b"}, w.woken)
	require.False(t, w.ClaimSeal(a, 1), "a stale copy")
	require.True(t, w.ClaimSeal(b, 1))
}

func TestAFreedSealWakesOnlyTheOldestThatStillWantsIt(t *testing.T) {
	w := newWorld(t)
	require.True(t, w.ClaimSeal(w.show("holder", 1, v1alpha1.PhaseDraining, ""), 1))
	for second, name := range []string{"oldest", "middle", "youngest"} {
		require.False(t, w.ClaimSeal(w.show(name, int64(2+second), v1alpha1.PhaseDraining, v1alpha1.CauseConcurrency), 1))
	}

	w.Forget("holder")
	require.Equal(t, []string{"oldest"}, w.woken)

	w.show("oldest", 2, v1alpha1.PhaseInService, "")
	require.Equal(t, []string{"oldest", "middle"}, w.woken)
}

func TestAnotherPolicysSealsStopNoPolicy(t *testing.T) {
	w := newWorld(t)
	require.True(t, w.ClaimSeal(w.show("stuck", 1, v1alpha1.PhaseDrained, ""), 1))
	var granted []bool
	for _, name := range []string{"first", "second"} {
		node := w.show(name, 2, v1alpha1.PhaseDraining, "")
		w.version++
		node.Labels[v1alpha1.LabelPolicy], node.ResourceVersion = "other", strconv.Itoa(w.version)
		granted = append(granted, w.ClaimSeal(node, 1))
	}
	require.Equal(t, []bool{true, false}, granted)

	w.Forget("first")

	require.Equal(t, []string{"second"}, w.woken)
}
