package csvimport

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // zones must work on Windows and in a bare image
)

const (
	dayFirst   = "dmy"
	monthFirst = "mdy"
)

var (
	spelledDate = regexp.MustCompile(`^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+)?` +
		`(\d{1,4}|[a-z]+)(?:st|nd|rd|th)?[-/., ]+(\d\d?|[a-z]+)(?:st|nd|rd|th)?[-/., ]+(\d{1,4})\.?` +
		`(?:([t_,-]|,? +(?:at )?| *[-–—@/|] +| *[–—@])(\d.*))?$`)
	compactDate  = regexp.MustCompile(`^((?:19|20)\d\d)(\d\d)(\d\d)(?:[t_ ]?(\d\d:?\d\d.*))?$`)
	epochTime    = regexp.MustCompile(`^(?:(1\d{9})(?:\.(\d+))?|(1\d{9})(\d{3})(?:\.0+)?)$`)
	serialNumber = regexp.MustCompile(`^\d{5}(?:[.,]\d+)?$`)
	utcOffset    = regexp.MustCompile(`^(?:utc|gmt)?([+-])(\d\d?)(?::?([0-5]\d))?$`)
)

// calendar reads departure times, and knows what the file leaves open.
type calendar struct {
	zone  *time.Location // nil if none was given
	order string
}

const nameOrder = "; name the file's with --date-order dmy or --date-order mdy"

func newCalendar(zone, order string) (calendar, error) {
	c := calendar{order: order}
	if order != "" && order != dayFirst && order != monthFirst {
		return c, badFlag("--date-order", "%q is neither %s nor %s", order, dayFirst, monthFirst)
	}
	if zone == "" {
		return c, nil
	}
	c.zone = fixedZone(strings.ToLower(zone))
	if c.zone != nil {
		return c, nil
	}
	var err error
	c.zone, err = time.LoadLocation(zone)
	// "Local" would give other events on another machine.
	if err != nil || zone == "Local" {
		return c, badFlag("--zone", "%q is not a zone like Europe/Oslo, UTC or +08:00", zone)
	}
	return c, nil
}

// fixedZone reads UTC or an offset from it, in lower case. Anything else is nil.
func fixedZone(s string) *time.Location {
	if s == "z" || s == "utc" || s == "gmt" {
		return time.UTC
	}
	m := utcOffset.FindStringSubmatch(s)
	if m == nil || number(m[2]) > 14 {
		return nil
	}
	return time.FixedZone(s, number(m[1]+"1")*(number(m[2])*3600+number(m[3])*60))
}

// written is a date and a time of day, as a cell has them.
type written struct {
	date  []string // three parts, in the cell's order
	clock clock
}

// split reads a cell that has a date, and perhaps a time of day.
func split(cell string) (w written, ok bool) {
	s := strings.ToLower(cell)
	var rest string
	if m := spelledDate.FindStringSubmatch(s); m != nil {
		if m[4] == "-" && len(m[1]) == 4 {
			return w, false // in 2026-03-01-05:00 it may be an offset
		}
		w.date, rest = m[1:4], m[5]
	} else if m := compactDate.FindStringSubmatch(s); m != nil {
		w.date, rest = m[1:4], m[4]
	}
	if rest == "" {
		return w, w.date != nil
	}
	w.clock, ok = parseClock(rest)
	return w, ok
}

// isDateAlone reports whether a cell has no time of day. Midnight counts as none, as spreadsheets add it.
func isDateAlone(cell string) bool {
	w, ok := split(cell)
	return ok && w.clock.sinceMidnight == 0
}

func (c calendar) parse(cell string) (time.Time, error) {
	if w, ok := split(cell); ok {
		return c.resolve(cell, w)
	}
	if m := epochTime.FindStringSubmatch(cell); m != nil {
		return time.Unix(int64(number(m[1]+m[3])), int64(nanoseconds(m[2]+m[4]))), nil
	}
	return time.Time{}, notATime(cell)
}

// parseApart reads a date and a time of day that have a cell each.
func (c calendar) parseApart(date, timeOfDay string) (time.Time, error) {
	w, isDate := split(date)
	at, isClock := parseClock(strings.ToLower(timeOfDay))
	switch {
	case !isDate:
		return time.Time{}, notATime(date)
	case timeOfDay == "":
		return time.Time{}, badRow(fieldDepartedTime, "missing or empty")
	case !isClock:
		return time.Time{}, badRow(fieldDepartedTime, "%s is not a time of day like 08:15", quote(timeOfDay))
	case w.clock.sinceMidnight != 0 && w.clock.sinceMidnight != at.sinceMidnight:
		return time.Time{}, badRow(fieldDepartedAt, "%s has another time of day than %s, %s",
			quote(date), fieldDepartedTime, quote(timeOfDay))
	}
	w.clock = clock{at.sinceMidnight, cmp.Or(at.zone, w.clock.zone)}
	return c.resolve(date+" "+timeOfDay, w)
}

func notATime(cell string) error {
	_, isClock := parseClock(strings.ToLower(cell))
	switch {
	case cell == "":
		return badRow(fieldDepartedAt, "missing or empty")
	case serialNumber.MatchString(cell):
		// Workbooks count from 1900 or from 1904, and the export does not say which.
		return badRow(fieldDepartedAt, "%s is a spreadsheet's serial number; format the column as a date and export it again",
			quote(cell))
	case isClock:
		return badRow(fieldDepartedAt, "%s is a time of day with no date", quote(cell))
	}
	return badRow(fieldDepartedAt, "%s is not a time like 2026-03-01 08:00 or 2026-03-01T08:00:00+01:00", quote(cell))
}

func (c calendar) resolve(cell string, w written) (time.Time, error) {
	day, err := c.day(cell, w.date[0], w.date[1], w.date[2])
	if err != nil {
		return time.Time{}, err
	}
	zone := cmp.Or(w.clock.zone, c.zone)
	if zone == nil {
		return time.Time{}, badFile(fieldDepartedAt, "%s has no zone; name the file's with --zone, such as Europe/Oslo or UTC",
			quote(cell))
	}
	return inZone(cell, day.Add(w.clock.sinceMidnight), zone)
}

// day returns the date, at midnight UTC, that has these three parts.
func (c calendar) day(cell, first, second, third string) (time.Time, error) {
	var day time.Time
	switch {
	case first[0] > '9':
		day = date(third, first, second)
	case len(first) == 4:
		day = date(first, second, third)
	case second[0] > '9':
		day = date(third, second, first)
	default:
		return c.numericDay(cell, first, second, third)
	}
	if day.IsZero() {
		return day, noSuchDay(cell)
	}
	return day, nil
}

func (c calendar) numericDay(cell, first, second, year string) (time.Time, error) {
	day, other := date(year, second, first), date(year, first, second)
	if c.order == monthFirst {
		day, other = other, day
	}
	switch {
	case day.IsZero() && other.IsZero():
		return day, noSuchDay(cell)
	case c.order != "" && day.IsZero():
		// Then the dates that fit both orders have probably been misread.
		return day, badFile(fieldDepartedAt, "%s contradicts the order %s"+nameOrder, quote(cell), c.order)
	case c.order != "":
		return day, nil
	case len(year) == 4 && (day.IsZero() || other.IsZero() || day.Equal(other)): // 25/08/17 could start with its year
		return cmp.Or(day, other), nil
	}
	return day, badFile(fieldDepartedAt, "%s can be read in more than one way"+nameOrder, quote(cell))
}

func noSuchDay(cell string) error {
	return badRow(fieldDepartedAt, "%s is no day in the calendar since 1901", quote(cell))
}

// date returns zero for a day that does not exist, and for those around 1900,
// which are a spreadsheet's empty cells.
func date(year, month, day string) time.Time {
	y, m, d := number(year), time.Month(number(month)), number(day)
	if len(year) == 2 {
		y = 1969 + (y+31)%100 // as in POSIX
	}
	for named := time.January; m == 0 && len(month) >= 3 && named <= time.December; named++ {
		if strings.HasPrefix(strings.ToLower(named.String()), month) {
			m = named
		}
	}
	t := time.Date(y, m, d, 0, 0, 0, 0, time.UTC)
	if y <= 1900 || t.Month() != m || t.Day() != d {
		return time.Time{}
	}
	return t
}

// inZone returns the one instant at which zone's clocks show wall. time.Date
// would pick one in silence where there are two, or none.
func inZone(cell string, wall time.Time, zone *time.Location) (time.Time, error) {
	var found time.Time
	for _, near := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := wall.Add(near).In(zone).Zone()
		t := wall.Add(-time.Duration(offset) * time.Second).In(zone)
		if _, actual := t.Zone(); actual != offset {
			continue
		}
		if !found.IsZero() && !found.Equal(t) {
			return t, badRow(fieldDepartedAt, "%s came twice in %s, as the clocks went back; add %s or %s to it",
				quote(cell), zone, found.Format("-07:00"), t.Format("-07:00"))
		}
		found = t
	}
	if found.IsZero() {
		return found, badRow(fieldDepartedAt, "%s never came in %s, as the clocks went forward; correct it, or add its offset",
			quote(cell), zone)
	}
	return found, nil
}

// number reads digits that a pattern has matched. Anything else is 0.
func number(digits string) int {
	if digits == "" {
		return 0 // spares the allocation of an error
	}
	n, _ := strconv.Atoi(digits)
	return n
}

func nanoseconds(fraction string) int { return number((fraction + "000000000")[:9]) }
