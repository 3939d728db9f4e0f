package v1alpha1

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// Switch is a yes or a no, as somebody typed it into a label or an annotation.
type Switch int

// What a switch can say. Whoever reads one takes Unreadable for the side that loses nothing.
const (
	Unset Switch = iota
	On
	Off
	Unreadable
)

// ReadSwitch reads the key's value in any case, and with any space or quotes around it.
func ReadSwitch(values map[string]string, key string) Switch {
	value, ok := values[key]
	if !ok {
		return Unset
	}
	switch Normalize(value) {
	case "true", "t", "yes", "y", "on", "1":
		return On
	case "false", "f", "no", "n", "off", "0":
		return Off
	}
	return Unreadable
}

// Protects reports whether a protective switch is to be obeyed.
func (s Switch) Protects() bool { return s == On || s == Unreadable }

// Normalize drops the differences that people do not mean: case, and the space or quotes around a value.
func Normalize(value string) string { return strings.ToLower(unwrap(value)) }

func unwrap(value string) string {
	return strings.TrimSpace(strings.Trim(strings.TrimSpace(value), "\"'\ufeff"))
}

// Deadline is the value of AnnotationDeadline: a time, or else a duration.
type Deadline struct {
	At    time.Time
	After time.Duration
}

// From returns the deadline's time, for a clock that started at start.
func (d Deadline) From(start time.Time) time.Time {
	if d.At.IsZero() {
		return start.Add(d.After)
	}
	return d.At
}

var (
	days = regexp.MustCompile(`^(\d{1,4})d(\d.*)?$`)
	// A capital M alone is a month to some people.
	months = regexp.MustCompile(`^[\d. ]+M$`)
	// Space may stand beside a unit, but never inside a number.
	spaceByUnit = regexp.MustCompile(`\s*([a-z]+)\s*`)
	longUnits   = strings.NewReplacer(
		"days", "d", "day", "d", "hours", "h", "hour", "h", "hrs", "h", "hr", "h",
		"minutes", "m", "minute", "m", "mins", "m", "min", "m", "seconds", "s", "second", "s", "secs", "s", "sec", "s")
)

// ParseDeadline reads a duration, such as 30m or "2 hours", or an RFC 3339 time. It guesses no unit
// and no time zone, because a wrong guess would cut pods short.
func ParseDeadline(value string) (Deadline, error) {
	// Unset variables become year 1 or 1970 in many tools, which nobody means as "now".
	if at, err := time.Parse(time.RFC3339, strings.Replace(strings.ToUpper(unwrap(value)), " ", "T", 1)); err == nil && at.Year() > 2000 {
		return Deadline{At: at}, nil
	}
	if after, err := parseSpan(value); err == nil {
		return Deadline{After: after}, nil
	}
	return Deadline{}, fmt.Errorf("%.64q is neither a duration, such as 30m, nor an RFC 3339 time, such as 2030-01-02T15:04:05Z", value)
}

func parseSpan(value string) (time.Duration, error) {
	span := longUnits.Replace(spaceByUnit.ReplaceAllString(Normalize(value), "$1"))
	if span == "0" || strings.HasPrefix(span, "-") || months.MatchString(unwrap(value)) {
		return 0, errors.New("ambiguous or negative")
	}
	return time.ParseDuration(string(Duration(span).inHours()))
}
