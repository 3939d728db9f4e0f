package webhook

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/sundown-dev/sundown/drain"
)

func TestWarningsStayWithinTheAPIServersLimits(t *testing.T) {
	for _, line := range []string{"short", strings.Repeat("word ", 140), strings.Repeat("界", 300), "two\nlines \x1b[2J\xff"} {
		many := slices.Repeat([]string{line}, 1000)
		warnings := fit(many, many, many)
		if total := len(strings.Join(warnings, "")); total == 0 || total > maxWarnings {
			t.Errorf("%.20q: %d bytes in all", line, total)
		}
		for _, w := range warnings {
			if len(w) > maxWarning || !utf8.ValidString(w) || strings.ContainsFunc(w, unicode.IsControl) {
				t.Fatalf("the API server would cut or drop %q", w)
			}
		}
	}
}

func TestManyBlockersHideNoLossAndAreCounted(t *testing.T) {
	got := fit(nil, slices.Repeat([]string{"would block"}, 1000), []string{"data will be lost"})
	shown := len(got) - 2
	if want := []string{fmt.Sprintf("and %d more like that", 1000-shown), "data will be lost"}; !slices.Equal(got[shown:], want) {
		t.Errorf("ends with %q, want %q", got[shown:], want)
	}
}

func TestALongWarningKeepsItsWayOut(t *testing.T) {
	if got := wrap(strings.Repeat("word ", 70) + "set a deadline"); len(got) != 2 || !strings.HasSuffix(got[1], "set a deadline") {
		t.Errorf("got %q", got)
	}
}

func TestTheSummaryOfAFullNodeCountsEveryPod(t *testing.T) {
	pod := drain.Pod{Namespace: "shop", Name: strings.Repeat("x", 60), Treatment: drain.Evict}
	got := summarize(drain.Plan{Pods: slices.Repeat([]drain.Pod{pod}, 250)})
	if len(got) != 1 || len(got[0]) > maxWarning || !strings.HasPrefix(got[0], "would evict 250 pods: ") || !strings.HasSuffix(got[0], " more") {
		t.Errorf("got %q", got)
	}
}
