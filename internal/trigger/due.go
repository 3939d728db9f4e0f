package trigger

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// Match is a trigger that a node matches, or will once it is old enough.
type Match struct {
	*v1alpha1.Trigger
	// Index is its place in the policy's list.
	Index int
	// From is when the node matches, and Due when it has matched for long enough. Either may have passed, or be zero.
	From, Due time.Time
}

// Evaluate returns the node's matches in the policy's order. It takes the clocks of the node's record, and returns them as
// they are to be stored. A clock starts when Sundown sees the match: the machine's own clock can only make it later.
func Evaluate(now time.Time, policy *v1alpha1.TerminationPolicy, node *corev1.Node, stored string) (matches []Match, clocks string) {
	if policy == nil {
		return nil, ""
	}
	var kept []string
	for i := range policy.Spec.Triggers {
		t := &policy.Spec.Triggers[i]
		from, matched := MatchesFrom(t, node)
		wait, readable := t.For.Get()
		if !matched || (t.For != "" && !readable) {
			continue
		}
		starts := []time.Time{from}
		if wait > 0 && !byAgeAlone(t) && !now.Before(from) {
			key := keyOf(t)
			seen := readClock(stored, key, now)
			kept, starts = append(kept, key+seen.UTC().Format(time.RFC3339Nano)), append(starts, seen)
			// This shows a flap that no leader saw.
			if condition := ConditionOf(t, node); condition != nil {
				starts = append(starts, condition.LastTransitionTime.Time)
			}
		}
		matches = append(matches, Match{Trigger: t, Index: i, From: from, Due: slices.MaxFunc(starts, time.Time.Compare).Add(wait)})
	}
	return matches, strings.Join(kept, ",")
}

// keyOf includes the matchers, so that a trigger which is edited to mean something else starts its clocks again.
func keyOf(t *v1alpha1.Trigger) string {
	return fmt.Sprintf("%s/%08x=", t.Name, crc32.ChecksumIEEE([]byte(Describe(t))))
}

func readClock(stored, key string, otherwise time.Time) time.Time {
	for clock := range strings.SplitSeq(stored, ",") {
		if value, found := strings.CutPrefix(clock, key); found {
			if seen, err := time.Parse(time.RFC3339Nano, value); err == nil {
				return seen
			}
		}
	}
	return otherwise
}

// OldestFirst is the order in which the nodes of one trigger go.
func OldestFirst(a, b *corev1.Node) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}
