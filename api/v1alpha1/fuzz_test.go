package v1alpha1

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func FuzzSwitch(f *testing.F) {
	for _, seed := range []string{"true", "False", ` "YES" `, "'0'", "\ufeffon", "ture", "", "\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		read := func(value string) Switch { return ReadSwitch(map[string]string{"key": value}, "key") }
		got := read(value)
		require.NotEqual(t, Unset, got)
		require.Equal(t, got, read(" "+value+"\n"), "space changed the meaning")
		require.Equal(t, got != Off, got.Protects(), "only a clear no may lift a protection")
		if want, err := strconv.ParseBool(value); err == nil {
			require.Equal(t, map[bool]Switch{true: On, false: Off}[want], got)
		}
	})
}

func FuzzDeadline(f *testing.F) {
	for _, seed := range []string{
		"30m", "2 hours", "1d12h", "9999d", "0s", "0", "-5m", "1M", "1 0m", "30", "",
		"2030-01-02T15:04:05Z", "2030-01-02 15:04:05+02:00", "1970-01-01T00:00:00Z", "2030-01-02T15:04:05",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		deadline, err := ParseDeadline(value)
		if err != nil {
			require.Zero(t, deadline)
			require.NotContains(t, err.Error(), "\n")
			return
		}
		_, err = strconv.ParseUint(value, 10, 64)
		require.Error(t, err, "a unit was guessed")
		require.GreaterOrEqual(t, deadline.After, time.Duration(0))

		canonical := deadline.After.String()
		if !deadline.At.IsZero() {
			require.Greater(t, deadline.At.Year(), 2000)
			canonical = deadline.At.Format(time.RFC3339Nano)
		}
		again, err := ParseDeadline(canonical)
		require.NoError(t, err)
		start := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
		require.True(t, again.From(start).Equal(deadline.From(start)), "%q and %q differ", value, canonical)
	})
}

func FuzzWindow(f *testing.F) {
	f.Add("Sat,Sunday", "22:00", "06:00", "Europe/Berlin", uint32(1900800000))
	f.Add("sun", "2:00", "2:30", "Europe/Berlin", uint32(1901100000)) // the hour that summer time skips
	f.Add("", "", "", "", uint32(0))
	f.Add("Mon", "24:00", "0:00", "UTC", uint32(1900000000))
	f.Add("Mo", "25:00", "noon", "Local", uint32(1))
	f.Fuzz(func(t *testing.T, days, start, end, zone string, seconds uint32) {
		window := Window{Start: TimeOfDay(start), End: TimeOfDay(end), TimeZone: zone}
		for day := range strings.FieldsFuncSeq(days, func(r rune) bool { return r == ',' }) {
			window.Days = append(window.Days, Day(day))
		}
		schedule, err := (&UnderutilizedSpec{Windows: []Window{window}}).Schedule()
		if err != nil {
			require.ErrorContains(t, err, "spec.underutilized.windows[0].")
			return
		}
		now := time.Unix(int64(seconds), 0).UTC()
		next := schedule.NextOpen(now)
		require.False(t, next.Before(now))
		require.Equal(t, schedule[0].contains(now), next.Equal(now))
		if empty := schedule[0].start == minutesPerDay && schedule[0].end == 0; !empty {
			require.True(t, schedule[0].contains(next), "the window is shut at %s", next)
		}
	})
}

func FuzzRecords(f *testing.F) {
	for name := range nodeFixtures() {
		node := readFixture[corev1.Node](f, "nodes", name)
		f.Add(node.Annotations[AnnotationState])
		f.Add(node.Annotations[AnnotationCommit])
	}
	for _, seed := range []string{"null", "[]", `{"version":2}`, `{"version":1,"phase":"drained"}`, `{"version":1,"since":"x"}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{AnnotationState: raw, AnnotationCommit: raw}}}
		// The controller compares what it would write with what is stored, so a second pass must change nothing.
		rewrite := func() map[string]string {
			if state, err := ReadState(node); err == nil {
				require.Equal(t, state.Phase.Leaving(), state.Removal != nil)
				require.NoError(t, WriteState(node, state))
			} else {
				require.ErrorContains(t, err, AnnotationState)
				require.Equal(t, raw, node.Annotations[AnnotationState], "we wrote a state that we cannot read")
			}
			if commit, err := ReadCommit(node); err == nil {
				require.NotNil(t, commit, "a commit was read as none")
				require.NoError(t, WriteCommit(node, commit))
			} else {
				require.ErrorContains(t, err, AnnotationCommit)
				require.Equal(t, raw, node.Annotations[AnnotationCommit], "we wrote a commit that we cannot read")
			}
			return node.DeepCopy().Annotations
		}
		once := rewrite()
		require.Equal(t, once, rewrite())

		_ = Release(node) // it has to clear an unreadable record too
		require.Empty(t, node.Annotations)
	})
}
