package drain

import (
	"fmt"
	"strings"
	"testing"
)

func TestALongSchedulerMessageKeepsItsTellingPart(t *testing.T) {
	const (
		reason     = "9 Insufficient cpu."
		preemption = " preemption: 0/49 nodes are available: 49 No preemption victims found for incoming pod."
	)
	short := "0/9 nodes are available: " + reason + preemption
	if got := quoteScheduler(short); got != short {
		t.Errorf("got %q, want it whole", got)
	}
	long := "0/49 nodes are available: "
	for pool := range 40 {
		long += fmt.Sprintf("1 node(s) had untolerated taint {pool: %d}, ", pool)
	}
	if got, want := quoteScheduler(long+reason+preemption), "0/49 nodes are available: some had untolerated taints, "+reason; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := quoteScheduler(strings.Repeat("x", 5000)); len(got) != maxSchedulerQuote {
		t.Errorf("got %d bytes, want %d", len(got), maxSchedulerQuote)
	}
}
