package csvimport

import (
	"errors"
	"strings"
	"testing"
	"time"
)

var spellings = []struct{ cell, order, want string }{
	{"2025-08-07T15:04:05Z", "", "2025-08-07T15:04:05Z"},
	{"2025-08-07 15:04:05.25+05:30", "", "2025-08-07T09:34:05.25Z"},
	{"2025-08-07 15:04 -0330", "", "2025-08-07T18:34:00Z"},
	{"2025-08-07T15:04+01:00[Europe/London]", "", "2025-08-07T14:04:00Z"},
	{"2025-08-07 15:04 UTC", "", "2025-08-07T15:04:00Z"},
	{"2025-08-07 15:04 GMT+8", "", "2025-08-07T07:04:00Z"},
	{"2025/8/7 15:04", "mdy", "2025-08-07T13:04:00Z"},
	{"2025-01-07 15:04", "", "2025-01-07T14:04:00Z"},
	{"2025-08-07", "", "2025-08-06T22:00:00Z"},
	{"07.08.2025 15:04:05", "dmy", "2025-08-07T13:04:05Z"},
	{"07.08.2025 15.04", "dmy", "2025-08-07T13:04:00Z"},
	{"8/7/25 3:04 PM", "mdy", "2025-08-07T13:04:00Z"},
	{"8/7/99 12:04 a.m.", "mdy", "1999-08-06T22:04:00Z"},
	{"8/7/2025, 12:04:00 PM", "mdy", "2025-08-07T10:04:00Z"},
	{"17/08/2025 15:04", "", "2025-08-17T13:04:00Z"},
	{"08/17/2025 15:04", "", "2025-08-17T13:04:00Z"},
	{"08/08/2025 15:04", "", "2025-08-08T13:04:00Z"},
	{"7 Aug 2025 15:04", "mdy", "2025-08-07T13:04:00Z"},
	{"07-SEPT-25 15:04", "", "2025-09-07T13:04:00Z"},
	{"August 7th, 2025 at 3pm", "", "2025-08-07T13:00:00Z"},
	{"Thu, 07 Aug 2025 15:04:05 GMT", "", "2025-08-07T15:04:05Z"},
	{"20250807T150405Z", "", "2025-08-07T15:04:05Z"},
	{"17/08/2025 - 15:04", "", "2025-08-17T13:04:00Z"},
	{"17/08/2025-15:04", "", "2025-08-17T13:04:00Z"},
	{"2025-08-17 – 15h04", "", "2025-08-17T13:04:00Z"},
	{"17 Aug 2025 @ 3:04pm", "", "2025-08-17T13:04:00Z"},
	{"17/08/2025 0704", "", "2025-08-17T05:04:00Z"},
	{"17/08/2025 1504 hrs", "", "2025-08-17T13:04:00Z"},
	{"2025-08-17 150405Z", "", "2025-08-17T15:04:05Z"},
	{"2025-12-31 24:00", "", "2025-12-31T23:00:00Z"},
	{"2025-03-30 2400", "", "2025-03-30T22:00:00Z"},
	{"202508071504", "", "2025-08-07T13:04:00Z"},
	{"1754579045.5", "", "2025-08-07T15:04:05.5Z"},
	{"1754579045123", "", "2025-08-07T15:04:05.123Z"},
	{"2025-03-30 01:59", "", "2025-03-30T00:59:00Z"},
	{"2025-03-30 03:00", "", "2025-03-30T01:00:00Z"},
	{"2025-10-26 03:00", "", "2025-10-26T02:00:00Z"},
	{"2025-10-26 02:30+01:00", "", "2025-10-26T01:30:00Z"},
}

func newTestCalendar(t *testing.T, zone, order string) calendar {
	t.Helper()
	c, err := newCalendar(zone, order)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestTimeSpellings(t *testing.T) {
	for _, s := range spellings {
		got, err := newTestCalendar(t, "Europe/Oslo", s.order).parse(s.cell)
		if err != nil || got.UTC().Format(time.RFC3339Nano) != s.want {
			t.Errorf("%q: got %v, %v; want %s", s.cell, got.UTC(), err, s.want)
		}
	}
}

func TestTimesThatAreRefused(t *testing.T) {
	for _, s := range []struct {
		cell, zone, order, want string
		fatal                   bool
	}{
		{"2025-08-07 15:04", "", "", "no zone", true},
		{"07/08/2025 15:04", "UTC", "", "more than one way", true},
		{"25/08/17 15:04", "UTC", "", "more than one way", true},
		{"08/17/2025 15:04", "UTC", "dmy", "contradicts the order dmy", true},
		{"2025-03-30 02:30", "Europe/Oslo", "", "never came", false},
		{"2025-10-26 02:30", "Europe/Oslo", "", "add +02:00 or +01:00", false},
		{"2025-04-06 01:45", "Australia/Lord_Howe", "", "came twice", false},
		{"2011-12-30 12:00", "Pacific/Apia", "", "never came", false},
		{"2025-02-29 10:00", "UTC", "", "no day", false},
		{"31/31/2025 10:00", "UTC", "dmy", "no day", false},
		{"7 Foo 2025 10:00", "UTC", "", "no day", false},
		{"1899-12-30 10:00", "UTC", "", "no day", false},
		{"2025-08-07 15:04 CST", "UTC", "", "not a time", false},
		{"2025-08-07 15:04 PM", "UTC", "", "not a time", false},
		{"2025-08-07 24:30", "UTC", "", "not a time", false},
		{"2025-08-07 15", "UTC", "", "not a time", false},
		{"2025-08-07 15:04+25:00", "UTC", "", "not a time", false},
		{"2025-08-07 24:00:01", "UTC", "", "not a time", false},
		{"2025-08-07 1260", "UTC", "", "not a time", false},
		{"2025-08-07-05:00", "UTC", "", "not a time", false},
		{"0704", "UTC", "", "no date", false},
		{"7:04 PM", "UTC", "", "no date", false},
		{"45876.628", "UTC", "", "serial number", false},
		{"", "UTC", "", "missing", false},
	} {
		got, err := newTestCalendar(t, s.zone, s.order).parse(s.cell)
		if err == nil || !strings.Contains(err.Error(), s.want) || errors.As(err, new(*fileError)) != s.fatal {
			t.Errorf("%q: got %v, %v; want %q, fatal %v", s.cell, got, err, s.want, s.fatal)
		}
	}
}

// Whatever is accepted means the same when it is written out and read again,
// and a date order never changes a time that could be read without it.
func FuzzTime(f *testing.F) {
	for _, s := range spellings {
		f.Add(s.cell)
	}
	oslo, err := time.LoadLocation("Europe/Oslo")
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, cell string) {
		plain, plainErr := calendar{zone: oslo}.parse(cell)
		for _, order := range []string{dayFirst, monthFirst} {
			got, err := calendar{zone: oslo, order: order}.parse(cell)
			if err != nil {
				continue
			}
			if plainErr == nil && !plain.Equal(got) {
				t.Errorf("%q is %v, but %v with %s", cell, plain, got, order)
			}
			if year := got.UTC().Year(); year <= 1900 || year > 9999 {
				continue
			}
			if again, err := (calendar{}).parse(got.UTC().Format(time.RFC3339Nano)); err != nil || !again.Equal(got) {
				t.Errorf("%q is %v, which reads back as %v, %v", cell, got, again, err)
			}
		}
	})
}
