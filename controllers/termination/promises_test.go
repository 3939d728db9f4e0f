package termination

import (
	"flag"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/sundown-dev/sundown/statemachine"
)

// checkHistories runs the story in so many worlds, the same each time, unless the caller has set rapid's flags.
// It returns what they reached, or nil if the caller has. Those flags are global, so its tests cannot be parallel.
func checkHistories(t *testing.T, histories int, story func(*world)) *coverage {
	t.Helper()
	given := map[string]bool{"rapid.seed": os.Getenv("RAPID_SEED") != "", "rapid.checks": os.Getenv("RAPID_CHECKS") != ""}
	flag.Visit(func(f *flag.Flag) { given[f.Name] = true })
	if testing.Short() {
		histories *= 5 // rapid then runs a fifth of them, too few to reach every transition
	}
	for name, value := range map[string]int{"rapid.seed": 1, "rapid.checks": histories} {
		if !given[name] {
			require.NoError(t, flag.Lookup(name).Value.Set(strconv.Itoa(value)))
		}
	}

	seen := &coverage{transitions: map[statemachine.Event]int{}}
	rapid.Check(t, func(t *rapid.T) { inWorld(t, seen, story) })
	t.Logf("reached: %+v", *seen)
	if given["rapid.seed"] || given["rapid.checks"] {
		return nil
	}
	return seen
}

// To search further: go test ./controllers/termination -run Promises -rapid.seed=0 -rapid.checks=2000.
func TestPromisesHoldWhateverHappens(t *testing.T) {
	seen := checkHistories(t, 120, func(w *world) {
		actions := map[string]func(*rapid.T){}
		for name := range w.workers[0].events() {
			actions[name] = func(t *rapid.T) {
				if remaining := w.remaining(); len(remaining) > 0 {
					remaining[rapid.IntRange(0, len(remaining)-1).Draw(t, "node")].events()[name]()
					w.run()
				}
			}
		}
		w.t.Repeat(actions)
		w.checkEnding()
	})

	if seen != nil {
		for _, transition := range statemachine.Transitions() {
			require.Positive(t, seen.transitions[transition.Event], "no history reached %s, so nothing was shown about it", transition.Event)
		}
		require.Positive(t, seen.waitsForSlot, "no node ever waited for another's slot")
	}
}
