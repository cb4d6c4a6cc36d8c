package csvimport

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
)

var (
	formulaErrors = []string{"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!"}

	withPoint    = regexp.MustCompile(`^(\d[\d ]*)[.,]0+$`)
	withGroups   = regexp.MustCompile(`^[1-9]\d{0,2}(?:[.,'’]\d{3})+(?:[.,]0+)?$`)
	withExponent = regexp.MustCompile(`^(\d)(?:[.,](\d+)[eE]\+?|[eE]\+)(\d+)$`) // but 3E2345 is a call sign
)

// isNull also knows what databases export for an empty cell. A vessel may be named NULL.
func isNull(field, cell string) bool {
	return cell == "" || cell == `\N` || cell == "NULL" && field != fieldName
}

// cleanCell undoes what spreadsheets do to text, and refuses what they leave
// in place of it.
func cleanCell(field, cell string) (string, error) {
	cell = unwrapFormula(cell)
	switch {
	case slices.Contains(formulaErrors, cell), strings.HasPrefix(cell, "###"):
		return "", badRow(field, "%s is a spreadsheet's error, not a value", quote(cell))
	case strings.ContainsRune(cell, utf8.RuneError):
		return "", badRow(field, "%s has lost a character in a conversion", quote(cell)).needs(OptionEncoding)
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

// wholeNumber turns 12.0 back into 12.
func wholeNumber(s string) string {
	if m := withPoint.FindStringSubmatch(s); m != nil {
		return m[1]
	}
	return s
}

var locodeAndPeriod = regexp.MustCompile(`^[A-Za-z]{2}[A-Za-z2-9]{3}\.$`)

// port drops a period after a UN/LOCODE. After a name it may mark an abbreviation.
func port(s string) string {
	if locodeAndPeriod.MatchString(s) {
		return s[:len(s)-1]
	}
	return wholeNumber(s)
}

// subject returns the UUID of the vessel that id names.
func subject(id, kind string) (uuid.UUID, error) {
	switch {
	case id == "":
		return uuid.Nil, badRow(fieldID, "missing or empty")
	case kind == "":
		return parseUUID(id)
	}
	id, err := plainID(id)
	if err != nil {
		return uuid.Nil, err
	}
	return events.VesselID(kind, id)
}

func parseUUID(id string) (uuid.UUID, error) {
	u, err := events.ParseSubject(strings.Trim(id, "{}")) // Windows writes braces
	if err != nil {
		return u, badRow(fieldID, "%s is not a UUID", quote(id)).needs(OptionIDKind)
	}
	return u, nil
}

// plainID returns id as it was before a spreadsheet took it for a number.
func plainID(id string) (string, error) {
	const fix = "format the column as text and export it again"
	if withGroups.MatchString(id) {
		return "", badRow(fieldID, "%s looks like a number with thousands separators; %s", quote(id), fix)
	}
	if m := withExponent.FindStringSubmatch(id); m != nil {
		exponent, err := strconv.Atoi(m[3])
		if err != nil || exponent > len(m[2]) || strings.Trim(m[2][exponent:], "0") != "" {
			return "", badRow(fieldID, "%s is a number that has lost digits; %s", quote(id), fix)
		}
		id = m[1] + m[2][:exponent]
	}
	return wholeNumber(id), nil
}
