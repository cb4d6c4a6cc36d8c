package events

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"time"
)

const (
	// A number that gives an earlier year is more likely a count of days, or a date such as 20260301.
	firstEpochYear = 2001
	// lastYear bounds the time of a record that has no timestamp to compare it with.
	lastYear = 2100
)

// In seconds since 1970.
var (
	secondYear   = time.Date(2, 1, 1, 0, 0, 0, 0, time.UTC).Unix()
	pastLastYear = time.Date(lastYear+1, 1, 1, 0, 0, 0, 0, time.UTC).Unix()
)

// maxZoneOffset is how far from UTC a zone can be, in seconds.
const maxZoneOffset = 14 * 3600

var (
	looseTime = regexp.MustCompile(
		`^(\d{4}-\d\d-\d\d)[Tt ](\d\d:\d\d)(:\d\d(?:[.,]\d+)?)?(?: ?([Zz])| ?([+-]\d\d)(?::?(\d\d))?)?(?:\[[^\]]+\])?$`)
	// The bounds keep exact arithmetic cheap on hostile input.
	boundedNumber = regexp.MustCompile(`^\d{1,20}(?:\.\d{1,30})?(?:[eE][+-]?\d{1,2})?$`)
)

// ParseTime reads RFC 3339 and its common relatives: a space for T, no
// seconds, an offset with no colon, a trailing [Zone]. The offset is required.
func ParseTime(s string) (time.Time, error) {
	s = strings.TrimSpace(s)
	if t, err := time.Parse(time.RFC3339, s); err == nil {
		return t, nil
	}
	m := looseTime.FindStringSubmatch(s)
	if m == nil {
		return time.Time{}, fmt.Errorf("%s is not a time like 2026-03-01T08:00:00Z", quote(s))
	}
	date, clock, seconds, utc, offsetHours, offsetMinutes := m[1], m[2], m[3], m[4], m[5], m[6]
	zone := "Z"
	if offsetHours != "" {
		zone = offsetHours + ":" + cmp.Or(offsetMinutes, "00")
	} else if utc == "" {
		return time.Time{}, fmt.Errorf("%s has no zone; add Z or an offset such as +01:00", quote(s))
	}
	// Go's times have no leap second, so it becomes the last instant before it.
	leap := strings.HasPrefix(seconds, ":60")
	if leap {
		seconds = ":59.999999999"
	}
	t, err := time.Parse(time.RFC3339, date+"T"+clock+cmp.Or(seconds, ":00")+zone)
	if err != nil || leap && t.UTC().Format("15:04") != "23:59" {
		return time.Time{}, fmt.Errorf("%s is no moment in the calendar", quote(s))
	}
	return t, nil
}

// parseEpoch reads seconds below 1e11 and milliseconds from there on. It
// avoids floats, which would round the microseconds.
func parseEpoch(s string) (time.Time, error) {
	if boundedNumber.MatchString(s) {
		n, _ := new(big.Rat).SetString(s)
		microsPerUnit := int64(1e6)
		if n.Cmp(big.NewRat(1e11, 1)) >= 0 {
			microsPerUnit = 1e3
		}
		n.Mul(n, big.NewRat(microsPerUnit, 1))
		if micros := new(big.Int).Quo(n.Num(), n.Denom()); micros.IsInt64() {
			if t := time.UnixMicro(micros.Int64()).UTC(); firstEpochYear <= t.Year() && t.Year() <= lastYear {
				return t, nil
			}
		}
	}
	return time.Time{}, fmt.Errorf("%s is no time from %d to %d in seconds or milliseconds since 1970",
		quote(s), firstEpochYear, lastYear)
}

// instant cuts t to unit, which divides a second. It refuses what an unset
// variable looks like: the year 1, or the start of 1970 in any zone.
func instant(field string, t time.Time, unit time.Duration) (time.Time, error) {
	seconds, nanos := t.Unix(), uint32(t.Nanosecond())
	nanos -= nanos % uint32(unit)
	t = time.Unix(seconds, int64(nanos)).UTC()
	switch {
	case seconds < secondYear, -maxZoneOffset <= seconds && seconds < maxZoneOffset, seconds == maxZoneOffset && nanos == 0:
		return t, refuse(field, "missing or zero")
	case seconds >= pastLastYear:
		return t, refuse(field, "%s is after the year %d", t.Format(time.RFC3339), lastYear)
	}
	return t, nil
}
