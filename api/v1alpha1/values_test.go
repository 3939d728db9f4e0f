package v1alpha1

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestSwitchesAreReadAsPeopleTypeThem(t *testing.T) {
	for want, values := range map[Switch][]string{
		On:         {"true", "True", " true ", `"TRUE"`, "yes", "on", "1", "\ufefftrue\n"},
		Off:        {"false", "False", "'no'", "off", "0"},
		Unreadable: {"", "ture", "2h", "true false"},
	} {
		for _, value := range values {
			if got := ReadSwitch(map[string]string{"key": value}, "key"); got != want || got.Protects() != (want != Off) {
				t.Errorf("%q reads as %d (protects: %t), want %d", value, got, got.Protects(), want)
			}
		}
	}
	if got := ReadSwitch(nil, "key"); got != Unset || got.Protects() {
		t.Errorf("a missing key reads as %d", got)
	}
}

func TestDeadlinesAreReadAsPeopleTypeThem(t *testing.T) {
	start := time.Date(2030, 1, 2, 15, 0, 0, 0, time.UTC)
	for want, values := range map[time.Duration][]string{
		0:                {"0s"},
		90 * time.Minute: {"90m", " 1h30m ", "1.5h", "1 hour 30 mins", `"90 Minutes"`, "1H30M"},
		36 * time.Hour:   {"1d12h", "1 day 12 hours"},
		time.Hour:        {"2030-01-02T16:00:00Z", "2030-01-02 16:00:00z", "2030-01-02T18:00:00+02:00"},
	} {
		for _, value := range values {
			if got, err := ParseDeadline(value); err != nil || got.From(start).Sub(start) != want {
				t.Errorf("%q reads as %+v, %v; want %s after the start", value, got, err, want)
			}
		}
	}
}

func TestAnUnreadableDeadlineIsNeverZero(t *testing.T) {
	for _, value := range []string{
		"", " ", "0", "30", "-5m", "1M", "1,5h", "1 0m", "soon", "null", "99999999999h",
		"2030-01-02", "2030-01-02T15:04:05", "0001-01-01T00:00:00Z", "1970-01-01T00:00:00Z",
	} {
		node := &corev1.Node{}
		node.Annotations = map[string]string{AnnotationDeadline: value}
		for policy, want := range map[Duration]string{"": "", "1h": "1h0m0s"} {
			if got, problem := DeadlineFor(node, DrainSpec{Deadline: policy}); got != want || problem == nil {
				t.Errorf("%q over the policy's %q gives %q, %v; want %q and a problem", value, policy, got, problem, want)
			}
		}
	}
}

func TestADeadlineCountsFromTheLaterOfTheStartAndItsFirstSight(t *testing.T) {
	at := func(minute int) time.Time { return time.Date(2030, 1, 2, 15, minute, 0, 0, time.UTC) }
	for name, c := range map[string]struct {
		removal Removal
		want    time.Time
	}{
		"none":        {Removal{DrainStarted: at(5)}, time.Time{}},
		"not started": {Removal{Deadline: SeenDeadline{"10m", at(0)}}, time.Time{}},
		"set before":  {Removal{DrainStarted: at(5), Deadline: SeenDeadline{"10m", at(0)}}, at(15)},
		"set late":    {Removal{DrainStarted: at(5), Deadline: SeenDeadline{"10m", at(30)}}, at(40)},
	} {
		if got := c.removal.Due(); !got.Equal(c.want) {
			t.Errorf("%s: due at %s, want %s", name, got, c.want)
		}
	}
}
