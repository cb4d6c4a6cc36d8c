package csvimport

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/vesselprojector/vessel-projector/events"
)

var (
	formulaErrors = []string{"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!"}
	// noValue is what people and programs write in a cell that has none.
	noValue = regexp.MustCompile(`^[(<\[]?(?:[\pP\s]+|-+0-+|(?i:n\.? ?[/\\-]? ?a\.?|null)|NaN|None)[)>\]]?$`)
)

// isNull reports whether a cell is empty, or is what a database exports for that. A vessel may be named NULL.
func isNull(field, cell string) bool {
	return cell == "" || cell == `\N` || cell == "NULL" && field != fieldName
}

// saysNoValue reports whether a cell holds a placeholder such as N/A. In a name or an attribute the same text may be a
// value, such as Namibia's flag.
func saysNoValue(field, cell string) bool {
	isCode := field == fieldCategory || field == fieldCenter || field == fieldPort
	return isCode && noValue.MatchString(events.Narrow(unwrapFormula(cell)))
}

// isPlaceholder reports whether a cell, such as 0 or N/A, stands for a missing id of that kind.
func isPlaceholder(kind, cell string) bool {
	_, err := events.VesselID(kind, cell)
	return err != nil && !strings.ContainsFunc(cell, unicode.IsControl)
}

// cleanCell undoes what spreadsheets do to text. It refuses a cell whose text a spreadsheet has lost.
func cleanCell(field, cell string) (string, error) {
	cell = unwrapFormula(cell)
	switch {
	case slices.Contains(formulaErrors, cell), strings.HasPrefix(cell, "###"):
		return "", badRow(field, "%s is a spreadsheet's error, not a value", quote(cell))
	case strings.ContainsRune(cell, utf8.RuneError):
		return "", badRow(field, "%s has lost a character in a conversion; type it again", quote(cell))
	}
	if field != fieldName {
		cell = events.Narrow(cell) // before it is taken for a number, a time or cargo
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) && !unicode.IsControl(r) {
			return ' ' // no-break spaces
		}
		return r
	}, cell), nil
}

// unwrapFormula reads ="007", by which exports keep a spreadsheet from seeing a number.
func unwrapFormula(cell string) string {
	if inside, ok := strings.CutPrefix(cell, `="`); ok && strings.HasSuffix(inside, `"`) {
		return trim(strings.TrimSuffix(inside, `"`))
	}
	return cell
}

var locodeAndPeriod = regexp.MustCompile(`^[A-Za-z]{2}[A-Za-z2-9]{3}\.$`)

// port drops a period after a UN/LOCODE. After a name it may mark an abbreviation.
func port(s string) string {
	if locodeAndPeriod.MatchString(s) {
		return s[:len(s)-1]
	}
	return events.WholeNumber(s)
}

const useIDKind = "; for other ids use --id-kind, such as --id-kind imo"

// vesselID returns the vessel that an id's cell names.
func vesselID(cell, kind string) (events.ID, error) {
	cell, err := cleanCell(fieldID, cell)
	switch {
	case err != nil:
		return events.ID{}, err
	case isNull(fieldID, cell):
		return events.ID{}, badRow(fieldID, "missing or empty")
	case kind != "":
		return events.NewID(kind, cell)
	}
	id, err := events.ParseSubject(strings.Trim(cell, "{}")) // Windows writes braces
	if err != nil {
		return events.ID{}, badRow(fieldID, "%s is not a UUID"+useIDKind, quote(cell))
	}
	return events.ID{UUID: id}, nil
}
