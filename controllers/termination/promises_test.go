package termination

import (
	"flag"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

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

// To search further: go test ./controllers/termination -run Promises -rapid.seed=0 -rapid.checks=10000.
func TestPromisesHoldWhateverHappens(t *testing.T) {
	chosen := seed(t)
	t.Parallel()
	seen := newCoverage()
	rapid.Check(t, func(t *rapid.T) {
		inWorld(t, seen, func(w *world) {
			actions := map[string]func(*rapid.T){}
			for name := range w.workers[0].events() {
				actions[name] = func(*rapid.T) {
					if remaining := w.remaining(); len(remaining) > 0 {
						remaining[rapid.IntRange(0, len(remaining)-1).Draw(t, "node")].events()[name]()
						w.run()
					}
				}
			}
			t.Repeat(actions)
			w.checkEnding()
		})
	})

	t.Logf("reached: %+v", *seen)
	for _, transition := range statemachine.Transitions() {
		require.True(t, chosen || seen.transitions[transition.Event] > 0, "no history reached %s, so nothing was shown about it", transition.Event)
	}
	require.True(t, chosen || seen.waitsForSlot > 0, "no node ever waited for another's slot")
}
