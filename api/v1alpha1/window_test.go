package v1alpha1

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestNextOpen(t *testing.T) {
	weekendNights := Window{Days: []Day{"sat", " Sunday"}, Start: "22:00", End: "6:00", TimeZone: "Europe/Berlin"}
	// Berlin skips 02:00 to 03:00 on 29 March 2026, and repeats it on 25 October.
	smallHours := Window{Days: []Day{"SUN"}, Start: "2:15", End: "2:45", TimeZone: "Europe/Berlin"}
	for name, tc := range map[string]struct {
		windows   []Window
		now, want string
	}{
		"no windows":              {nil, "2026-01-07T12:00:30Z", "2026-01-07T12:00:30Z"},
		"a whole day":             {[]Window{{Days: []Day{"Thurs"}}}, "2026-01-07T12:00:30Z", "2026-01-08T00:00:00Z"},
		"every day":               {[]Window{{Start: "9:00", End: "17:00"}}, "2026-01-07T17:00:00Z", "2026-01-08T09:00:00Z"},
		"until midnight":          {[]Window{{Start: "23:00", End: "24:00"}}, "2026-01-07T23:59:59Z", "2026-01-07T23:59:59Z"},
		"the earliest of several": {[]Window{weekendNights, {Days: []Day{"fri"}}}, "2026-01-07T12:00:00Z", "2026-01-09T00:00:00Z"},
		"before the first night":  {[]Window{weekendNights}, "2026-01-10T03:00:00+01:00", "2026-01-10T22:00:00+01:00"},
		"past the last midnight":  {[]Window{weekendNights}, "2026-01-12T05:59:00+01:00", "2026-01-12T05:59:00+01:00"},
		"after the last night":    {[]Window{weekendNights}, "2026-01-12T06:00:00+01:00", "2026-01-17T22:00:00+01:00"},
		"the short night ends":    {[]Window{weekendNights}, "2026-03-29T06:00:00+02:00", "2026-03-29T22:00:00+02:00"},
		"the long night lasts":    {[]Window{weekendNights}, "2026-10-25T05:30:00+01:00", "2026-10-25T05:30:00+01:00"},
		"a skipped hour":          {[]Window{smallHours}, "2026-03-23T00:00:00+01:00", "2026-04-05T02:15:00+02:00"},
		"a repeated hour":         {[]Window{smallHours}, "2026-10-25T02:50:00+02:00", "2026-10-25T02:15:00+01:00"},
	} {
		t.Run(name, func(t *testing.T) {
			schedule, err := (&UnderutilizedSpec{Windows: tc.windows}).Schedule()
			require.NoError(t, err)
			now, err := time.Parse(time.RFC3339, tc.now)
			require.NoError(t, err)
			want, err := time.Parse(time.RFC3339, tc.want)
			require.NoError(t, err)
			require.Equal(t, want.UTC(), schedule.NextOpen(now).UTC())
		})
	}
}

func TestABadWindowIsNamed(t *testing.T) {
	for want, window := range map[string]Window{
		`windows[0].timeZone: "Europe/Berln" is unknown`: {TimeZone: "Europe/Berln"},
		`windows[0].timeZone: "Local" is unknown`:        {TimeZone: "Local"},
		`windows[0].start: "9pm"`:                        {Start: "9pm"},
		`windows[0].days: "S"`:                           {Days: []Day{"S"}},
	} {
		_, err := (&UnderutilizedSpec{Windows: []Window{window}}).Schedule()
		require.ErrorContains(t, err, want)
	}
}
