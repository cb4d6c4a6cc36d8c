package csvimport

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"
	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"

	"github.com/vesselprojector/vessel-projector/events"
)

var (
	formulaErrors = []string{"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!"}
	// Taken for an id, any of these would make one vessel of many.
	placeholders = []string{"-", "--", "?", "0", "n/a", "na", "nan", "null", "none", "unknown", `\n`}

	withPoint    = regexp.MustCompile(`^(\d+)[.,]0+$`)
	withGroups   = regexp.MustCompile(`^[1-9]\d{0,2}(?:[.,' ]\d{3})+(?:[.,]0+)?$`)
	withExponent = regexp.MustCompile(`^(\d)(?:[.,](\d+)[eE]\+?|[eE]\+)(\d+)$`) // but 3E2345 is a call sign
)

// cleanCell undoes what spreadsheets do to text, and refuses what they leave
// in place of it.
func cleanCell(field, cell string) (string, error) {
	// ="007" is how exports keep a spreadsheet from reading a number.
	if inside, ok := strings.CutPrefix(cell, `="`); ok && strings.HasSuffix(inside, `"`) {
		cell = trim(strings.TrimSuffix(inside, `"`))
	}
	switch {
	case slices.Contains(formulaErrors, cell), strings.HasPrefix(cell, "###"):
		return "", badRow(field, "%s is a spreadsheet's error, not a value", quote(cell))
	case strings.ContainsFunc(cell, unicode.IsControl):
		return "", badRow(field, "%s holds a line break or another control character", quote(cell))
	case strings.ContainsRune(cell, utf8.RuneError):
		return "", badRow(field, "%s has lost a character in a conversion; check --encoding", quote(cell))
	}
	if field != fieldName {
		cell = narrow(cell)
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) {
			return ' ' // no-break spaces
		}
		return r
	}, cell), nil
}

// narrow returns the ASCII for a code that was typed in full-width letters.
func narrow(s string) string {
	beyondASCII := func(r rune) bool { return r >= utf8.RuneSelf }
	if !strings.ContainsFunc(s, beyondASCII) {
		return s
	}
	if folded := width.Fold.String(s); !strings.ContainsFunc(folded, beyondASCII) {
		return folded
	}
	return s
}

// wholeNumber turns 12.0 back into 12.
func wholeNumber(s string) string {
	if m := withPoint.FindStringSubmatch(s); m != nil {
		return m[1]
	}
	return s
}

// subject returns the UUID of the vessel that id names.
func subject(id, kind string) (uuid.UUID, error) {
	switch {
	case id == "":
		return uuid.Nil, badRow(fieldID, "missing or empty")
	case kind == "":
		return parseUUID(id)
	}
	id, err := plainID(norm.NFC.String(id))
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte(kind+":"+id)), err
}

func parseUUID(id string) (uuid.UUID, error) {
	u, err := events.ParseSubject(strings.Trim(id, "{}")) // Windows writes braces
	if err != nil {
		return u, badRow(fieldID, "%s is not a UUID; for other ids use --id-kind", quote(id))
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
	if id = wholeNumber(id); slices.Contains(placeholders, strings.ToLower(id)) || strings.Trim(id, "0") == "" {
		return "", badRow(fieldID, "%s stands for a missing id", quote(id))
	}
	return id, nil
}
