package csvimport

import (
	"regexp"
	"strings"
)

// timeHeader matches the names of columns in which 0815 is a time of day.
var timeHeader = regexp.MustCompile(`(?i)time|hour|heure|hora|zeit|tijd|tid\b|klokk|hhmm|\b(?:ora|[ae]td)\b|時|时`)

// aroundClock matches what may stand around a time of day: the day that databases and spreadsheets count from, or a
// zone such as LT or CET.
var aroundClock = regexp.MustCompile(`^(?:(?:1899|1900)-\d\d-\d\d|\d\d?[/.]\d\d?[/.](?:1899|1900))[ T]` +
	`| ?\(?[A-Z]{1,3}T\)?$`)

// checkTimeOfDay refuses to take a date for midnight if another column seems to hold its time.
func (t *table) checkTimeOfDay(cells []string) error {
	dates, ok := t.header.columns[fieldDepartedAt]
	if !ok || t.timed || t.converter.gives(fieldDepartedTime) {
		return nil
	}
	date, _ := cleanCell(fieldDepartedAt, cells[dates])
	if !isDateAlone(date) {
		return nil
	}
	var found []string
	for i, name := range t.header.names[:min(len(cells), len(t.header.names))] {
		cell, _ := cleanCell(fieldDepartedTime, cells[i])
		cell = aroundClock.ReplaceAllString(cell, "")
		at, isClock := parseClock(strings.ToLower(cell))
		if isClock && at.sinceMidnight != 0 && (strings.ContainsAny(cell, ":hmM") || timeHeader.MatchString(name)) {
			found = append(found, name)
		}
	}
	if found == nil {
		return nil
	}
	return badFile(fieldDepartedAt, "%s has no time of day, but there are times under %s; %s",
		quote(date), list(found), useColumn(fieldDepartedTime))
}
