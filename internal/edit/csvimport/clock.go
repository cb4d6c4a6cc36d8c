package csvimport

import (
	"cmp"
	"regexp"
	"time"
)

var spelledClock = regexp.MustCompile(
	`^(?:(\d\d?)(?:(?:[:.]| ?h ?)(\d\d)(?:[:.](\d\d)(?:[.,](\d+))?)?)?|(\d\d?)(\d\d)|(\d\d)(\d\d)(\d\d))` +
		` *(?:([ap])\.?m\.?|h|hrs?)? *(?:(z|utc|gmt|(?:utc|gmt)?[+-][\d:]+)(?:\[[^\]]+\])?)?$`)

// clock is a time of day. The zero clock is midnight, in the file's zone.
type clock struct {
	sinceMidnight time.Duration
	zone          *time.Location // nil if it names none
}

// parseClock reads a time of day in lower case. 24:00 is the end of the day.
func parseClock(text string) (clock, bool) {
	m := spelledClock.FindStringSubmatch(text)
	if m == nil {
		return clock{}, false
	}
	minute, half, offset := cmp.Or(m[2], m[6], m[8]), m[10], m[11]
	h, mins, s := number(cmp.Or(m[1], m[5], m[7])), number(minute), number(cmp.Or(m[3], m[9]))
	ok := minute != ""
	if half != "" {
		ok = 1 <= h && h <= 12
		h %= 12
	}
	if half == "p" {
		h += 12
	}
	c := clock{time.Duration(h*3600+mins*60+s)*time.Second + time.Duration(nanoseconds(m[4])), fixedZone(offset)}
	return c, ok && mins < 60 && s < 60 && c.sinceMidnight <= 24*time.Hour && (c.zone != nil || offset == "")
}
