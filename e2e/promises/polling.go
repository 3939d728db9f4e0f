package promises

import (
	"slices"
	"time"
)

// pollingSeconds is in how many different seconds a read must recur to count as polling. A burst does not count:
// the webhook reads once for each delete that it is sent, and the record does not show those.
const pollingSeconds = 10

// checkReads looks for a read that keeps coming while nothing happens to the node, its pods or its machine.
func (s *nodeChecker) checkReads() {
	type read struct {
		verb, resource string
		// quietPeriod counts the changes before it.
		quietPeriod int
	}
	changes, seconds := s.changes(), map[read]map[int64]bool{}
	for _, r := range s.requests {
		if !isRead(r.Verb) {
			continue
		}
		quietPeriod, _ := slices.BinarySearchFunc(changes, r.Time, time.Time.Compare)
		same := read{r.Verb, r.Resource, quietPeriod}
		if seconds[same] == nil {
			seconds[same] = map[int64]bool{}
		}
		if seconds[same][r.Time.Unix()] = true; len(seconds[same]) == pollingSeconds {
			s.violation(NoPolling, "Sundown sent %s %s in %d different seconds while nothing changed", r.Verb, r.Resource, pollingSeconds)
			return
		}
	}
}

func (s *nodeChecker) changes() (times []time.Time) {
	for _, state := range s.History {
		times = append(times, state.Seen)
	}
	for _, state := range slices.Concat(s.pods...) {
		times = append(times, state.Seen)
	}
	for _, call := range s.Machine.Calls {
		times = append(times, call.At)
	}
	for _, r := range s.requests {
		if !isRead(r.Verb) {
			times = append(times, r.Time)
		}
	}
	slices.SortFunc(times, time.Time.Compare)
	return times
}

func isRead(verb string) bool { return verb == "get" || verb == "list" }
