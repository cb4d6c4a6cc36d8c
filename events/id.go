package events

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/google/uuid"
	"golang.org/x/text/unicode/norm"

	"github.com/vesselprojector/vessel-projector/internal/wire"
)

// placeholders are what people write for no id, without spaces or punctuation.
var placeholders = []string{
	"9999999", "MISSING", "NA", "NAN", "NAT", "ND", "NIL", "NONE", "NOTAPPLICABLE", "NOTAVAILABLE", "NOTKNOWN", "NULL",
	"PENDING", "TBA", "TBC", "TBD", "UNDEFINED", "UNKNOWN",
}

// afterKind is what people put between a kind and its id, as in "IMO No. 9074729".
var afterKind = regexp.MustCompile(`^[-:#._/]*(?:(?:NUMBER|N[OR°º])[-:#._/]*(\d))?`)

// VesselID returns the UUID of the vessel that has an id of another kind, such
// as an IMO number or a call sign. It is version 5 of "kind:VALUE" in the URL
// namespace: the kind in lower case, and the value in upper case, with no
// spaces and no leading kind. So "IMO 9074729" and "9074729" are one vessel.
//
// A value that stands for a missing id, such as "0000000" or "n/a", would make
// one vessel of many, and is refused. The error is a [*FieldError] for "kind"
// or "id".
func VesselID(kind, value string) (uuid.UUID, error) {
	id, err := normalizeID(kind, value)
	return id.UUID, err
}

// ID is a vessel's UUID, and the id of another kind that it was made from, if any.
type ID struct {
	UUID        uuid.UUID
	Kind, Value string // normalized, such as "imo" and "9074729"
}

// What a spreadsheet or a data frame makes of a whole number.
var (
	withPoint    = regexp.MustCompile(`^(\d[\d ]*)[.,]0+$`)
	withGroups   = regexp.MustCompile(`^[1-9]\d{0,2}(?:[.,'’]\d{3})+(?:[.,]0+)?$`)
	withExponent = regexp.MustCompile(`^(\d)(?:[.,](\d+)[eE]\+?|[eE]\+)(\d+)$`) // but 3E2345 is a call sign
)

// WholeNumber undoes what a spreadsheet or a data frame makes of a whole number: it turns "12.0" and "12,0" back
// into "12". It returns any other text as it is.
func WholeNumber(text string) string {
	if m := withPoint.FindStringSubmatch(text); m != nil {
		return m[1]
	}
	return text
}

// NewID is [VesselID] for a value that a spreadsheet may have treated as a number. It reads
// "9074729.0" and "9.074729E+06" as 9074729, and refuses a number that has lost digits.
func NewID(kind, value string) (ID, error) {
	value = strings.TrimSpace(value)
	if !strings.ContainsAny(value, ".,'’+") {
		return normalizeID(kind, value)
	}
	const fix = "format the column as text and export it again"
	if withGroups.MatchString(value) {
		return ID{}, refuse("id", "%s looks like a number with thousands separators; %s", quote(value), fix)
	}
	if m := withExponent.FindStringSubmatch(value); m != nil {
		first, fraction := m[1], m[2]
		exponent, err := strconv.Atoi(m[3])
		if err != nil || exponent > len(fraction) || strings.Trim(fraction[exponent:], "0") != "" {
			return ID{}, refuse("id", "%s is a number that has lost digits; %s", quote(value), fix)
		}
		value = first + fraction[:exponent]
	}
	return normalizeID(kind, WholeNumber(value))
}

func normalizeID(kind, value string) (ID, error) {
	if err := cmp.Or(required("kind", kind), required("id", value)); err != nil {
		return ID{}, err
	}
	kind = strings.ToLower(norm.NFC.String(Narrow(strings.TrimSpace(kind))))
	id := strings.TrimPrefix(compact(value), "'") // a leading ' tells a spreadsheet that digits are text
	if rest, ok := strings.CutPrefix(id, compact(kind)); ok {
		id = afterKind.ReplaceAllString(rest, "$1")
	}
	switch {
	case strings.ContainsFunc(strings.TrimSpace(value), unicode.IsControl):
		return ID{}, refuse("id", "%s holds a control character", quote(value))
	case isPlaceholder(id) || kind == "imo" && !strings.ContainsAny(id, "123456789"):
		return ID{}, refuse("id", "%s stands for a missing id", quote(value))
	}
	return ID{uuid.NewSHA1(uuid.NameSpaceURL, []byte(kind+":"+id)), kind, id}, nil
}

// compact returns s in upper case, without spaces and invisible characters.
func compact(s string) string {
	return norm.NFC.String(strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToUpper(r)
	}, norm.NFC.String(Narrow(s))))
}

func isPlaceholder(id string) bool {
	word := strings.ToUpper(wire.FoldName(id))
	isFiller := strings.Trim(word, "0") == "" || len(word) > 2 && strings.Trim(word, "X") == ""
	return isFiller || id == "-1" || id == `\N` || slices.Contains(placeholders, word)
}
