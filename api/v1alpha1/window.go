package v1alpha1

import (
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // The image has no zone files.
)

// Window is a span of the day, by the clock on the wall.
//
// +kubebuilder:object:generate=true
type Window struct {
	// Days are the days on which the window opens, such as Sat or Saturday. With none, it opens every day.
	// +kubebuilder:validation:MaxItems=7
	// +listType=atomic
	// +optional
	Days []Day `json:"days,omitempty"`

	// Start is a time such as 9:00 or 22:30. It defaults to the start of the day.
	// +optional
	Start TimeOfDay `json:"start,omitempty"`

	// End defaults to the end of the day. If it is not after start, it is on the next day.
	// +optional
	End TimeOfDay `json:"end,omitempty"`

	// TimeZone is a name such as Europe/Berlin, and defaults to UTC.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
}

// Day is a day of the week in any case, whole or cut short, such as Sat or Saturday.
//
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:XValidation:rule=`self.matches('(?i)^ *(mon(day)?|tue(s|sday)?|wed(nesday)?|thu(r|rs|rsday)?|fri(day)?|sat(urday)?|sun(day)?) *$')`,message="must be one day of the week, such as Sat or Saturday"
type Day string

// TimeOfDay is on the 24-hour clock, such as 9:00 or 22:30.
//
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:XValidation:rule=`self.matches('^ *(([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00) *$')`,message="must be a time on the 24-hour clock, such as 9:00 or 22:30"
type TimeOfDay string

const minutesPerDay = 24 * 60

// Schedule is a policy's windows, parsed.
type Schedule []span

type span struct {
	days       []time.Weekday
	start, end int // minutes into the day
	zone       *time.Location
}

// Schedule parses the windows. After an error none of them may be taken as open.
func (u *UnderutilizedSpec) Schedule() (Schedule, error) {
	return parseWindows("spec.underutilized.windows", u.Windows)
}

func parseWindows(field string, windows []Window) (Schedule, error) {
	schedule := make(Schedule, len(windows))
	for i, window := range windows {
		var err error
		if schedule[i], err = window.parse(); err != nil {
			return nil, fmt.Errorf("%s[%d].%w", field, i, err)
		}
	}
	return schedule, nil
}

// NextOpen returns now if a window is open, and otherwise when one next is.
func (s Schedule) NextOpen(now time.Time) time.Time {
	// Trying each minute gets the hours that daylight saving skips or repeats right, with no rule for them.
	// A window that is skipped on its one day comes a week later.
	t := now
	for limit := now.AddDate(0, 0, 15); len(s) > 0 && t.Before(limit); t = t.Truncate(time.Minute).Add(time.Minute) {
		if slices.ContainsFunc(s, func(w span) bool { return w.contains(t) }) {
			break
		}
	}
	return t
}

func (w span) contains(t time.Time) bool {
	t = t.In(w.zone)
	minute, today := 60*t.Hour()+t.Minute(), t.Weekday()
	opensOn := func(day time.Weekday) bool { return len(w.days) == 0 || slices.Contains(w.days, day) }
	if w.start < w.end {
		return opensOn(today) && w.start <= minute && minute < w.end
	}
	return (opensOn(today) && w.start <= minute) || (opensOn((today+6)%7) && minute < w.end)
}

func (w Window) parse() (s span, err error) {
	// "Local" would mean whatever zone the container has.
	name := strings.TrimSpace(w.TimeZone)
	if s.zone, err = time.LoadLocation(name); err != nil || name == "Local" {
		return s, fmt.Errorf("timeZone: %q is unknown; use a name such as Europe/Berlin or UTC", w.TimeZone)
	}
	if s.start, err = w.Start.minutes(0); err != nil {
		return s, fmt.Errorf("start: %w", err)
	}
	if s.end, err = w.End.minutes(minutesPerDay); err != nil {
		return s, fmt.Errorf("end: %w", err)
	}
	for _, day := range w.Days {
		weekday, err := day.weekday()
		if err != nil {
			return s, fmt.Errorf("days: %w", err)
		}
		s.days = append(s.days, weekday)
	}
	return s, nil
}

func (t TimeOfDay) minutes(fallback int) (int, error) {
	switch text := strings.TrimSpace(string(t)); text {
	case "":
		return fallback, nil
	case "24:00":
		return minutesPerDay, nil
	default:
		clock, err := time.Parse("15:04", text)
		if err != nil {
			return 0, fmt.Errorf("%q is not a time such as 9:00", t)
		}
		return 60*clock.Hour() + clock.Minute(), nil
	}
}

func (d Day) weekday() (time.Weekday, error) {
	name := Normalize(string(d))
	for day := time.Sunday; day <= time.Saturday; day++ {
		if len(name) >= 3 && strings.HasPrefix(strings.ToLower(day.String()), name) {
			return day, nil
		}
	}
	return 0, fmt.Errorf("%q is not a day such as Sat", d)
}
