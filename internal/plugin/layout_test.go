package plugin

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// fleet is a queue of nodes with long names, of which the first is gone and the last is draining.
func fleet(now time.Time, size int) []progress {
	nodes := make([]progress, size)
	for i := range nodes {
		nodes[i].nodeStatus = nodeStatus{
			Name: fmt.Sprintf("ip-10-0-12-%d.eu-central-1.compute.internal", 10+i), Since: now.Add(-time.Minute), PodsLeft: new(2),
			Phase: v1alpha1.PhaseTerminable, BlockedBy: v1alpha1.CauseConcurrency, Detail: []string{"\x1b[2J" + strings.Repeat("why ", 50)},
		}
	}
	nodes[0].outcome, nodes[0].Deleted = deleted, true
	nodes[size-1].Phase, nodes[size-1].BlockedBy = v1alpha1.PhaseDraining, v1alpha1.CauseDisruptionBudget
	return nodes
}

func TestANarrowScreenKeepsNamesApartAndBlockersWhole(t *testing.T) {
	now := time.Now()
	require.Equal(t, []string{
		"NODE           PHASE       PODS  BLOCKED-BY",
		"ip-10-0-12-59  draining    2     DisruptionBudget",
		"ip-10-0-12-11  terminable  2     Concurrency",
		"ip-10-0-12-12  terminable  2     Concurrency",
		"and 47 more",
		"1 draining, 48 terminable, 1 deleted",
	}, layOut(now, fleet(now, 50), 50, 9))
}

func TestTheLayoutFitsEveryScreen(t *testing.T) {
	now := time.Now()
	for width := 1; width <= 200; width++ {
		lines := layOut(now, fleet(now, 50), width, 24)
		require.LessOrEqual(t, len(lines), 16)
		for _, line := range lines {
			require.LessOrEqual(t, len(line), width)
			require.NotContains(t, line, "\x1b")
		}
	}
	require.Regexp(t, `^ip-10-0-12-11\.eu-central-1\.compute\.internal +draining +60s +2 +DisruptionBudget .*why`, layOut(now, fleet(now, 2), 160, 24)[1])
}
