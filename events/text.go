package events

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/vesselprojector/vessel-projector/internal/wire"
)

// Limits on an event.
const (
	MaxNameLength = 100      // characters in a name
	MaxTextLength = 64       // characters in a category, center or port
	MaxValueBytes = 64 << 10 // bytes in a record's value
)

// PublicScope is the scope of the vessels that every center sees. It is no
// center's name.
const PublicScope = "_ALL"

// Name normalizes a vessel's name, which keeps its case and its width.
func Name(s string) (string, error) { return nameRule.normalize(s) }

// Category normalizes a category, to lower case.
func Category(s string) (string, error) { return categoryRule.normalize(s) }

// Port normalizes a port, to upper case.
func Port(s string) (string, error) { return portRule.normalize(s) }

// Center normalizes a center, which keeps its case.
func Center(s string) (string, error) { return centerRule.normalize(s) }

// LookupName is [Name] for reads. The Lookup functions also accept text that an
// earlier release stored but events may no longer have, such as a control
// character, so that its vessels can still be found.
func LookupName(s string) (string, error) { return nameRule.lookup(s) }

// LookupCategory is [Category] for reads; see [LookupName].
func LookupCategory(s string) (string, error) { return categoryRule.lookup(s) }

// LookupPort is [Port] for reads; see [LookupName].
func LookupPort(s string) (string, error) { return portRule.lookup(s) }

// LookupCenter is [Center] for reads; see [LookupName].
func LookupCenter(s string) (string, error) { return centerRule.lookup(s) }

// textRule is how one field's text is normalized.
type textRule struct {
	field     string
	limit     int
	recase    func(string) string
	keepWidth bool
	isScope   bool
}

var (
	nameRule     = textRule{field: "name", limit: MaxNameLength, keepWidth: true}
	categoryRule = textRule{field: "category", limit: MaxTextLength, recase: strings.ToLower}
	portRule     = textRule{field: "port", limit: MaxTextLength, recase: strings.ToUpper}
	centerRule   = textRule{field: "creation_center", limit: MaxTextLength, isScope: true}
)

// normalize narrows text last, so that an event gives the same result as the
// text that an earlier release stored for it.
func (r *textRule) normalize(s string) (string, error) {
	if r.needsOnlyCase(s) {
		if r.recase != nil {
			s = r.recase(s)
		}
		return s, nil
	}
	s, err := r.tidy(s)
	switch {
	case err != nil:
		return s, err
	case strings.ContainsFunc(s, unicode.IsControl):
		return "", refuse(r.field, "%s holds a control character", quote(s))
	case r.keepWidth:
		return s, nil
	}
	return r.tidy(Narrow(s))
}

// needsOnlyCase is true of most text, and much quicker than the whole rule.
func (r *textRule) needsOnlyCase(s string) bool {
	return s != "" && len(s) <= r.limit && s[0] != ' ' && s[len(s)-1] != ' ' && s != PublicScope && isPrintableASCII(s)
}

func (r *textRule) lookup(s string) (string, error) {
	if normal, err := r.normalize(s); err == nil {
		return normal, nil
	}
	return r.tidy(s)
}

// tidy is the part of the rule that every release has applied.
func (r *textRule) tidy(s string) (string, error) {
	if err := required(r.field, s); err != nil {
		return "", err
	}
	s = norm.NFC.String(strings.TrimSpace(s))
	if r.recase != nil {
		s = norm.NFC.String(r.recase(s))
	}
	if n := utf8.RuneCountInString(s); n > r.limit {
		return "", refuse(r.field, "%d characters, and the limit is %d", n, r.limit)
	}
	if r.isScope && s == PublicScope {
		return "", refuse(r.field, "%s is the scope of public vessels, not a center", PublicScope)
	}
	return s, nil
}

// Narrow turns full-width letters, digits, punctuation and spaces into ASCII.
// It leaves the scripts that are wide by nature.
func Narrow(s string) string { return wire.Narrow(s) }

func isPrintableASCII(s string) bool {
	for i := range len(s) {
		if s[i] < ' ' || s[i] > '~' {
			return false
		}
	}
	return true
}

func required(field, s string) error {
	switch {
	case s != "" && s[0] != ' ' && isPrintableASCII(s):
	case strings.TrimSpace(s) == "":
		return refuse(field, "missing or empty")
	case !utf8.ValidString(s):
		return refuse(field, "not UTF-8")
	}
	return nil
}

func visibility(v, fallback Visibility) (Visibility, error) {
	if v == AllCenters || v == CreationCenterOnly {
		return v, nil
	}
	switch normal := cmp.Or(Visibility(strings.ToLower(strings.TrimSpace(Narrow(string(v))))), fallback); normal {
	case AllCenters, CreationCenterOnly:
		return normal, nil
	case "":
		return "", refuse("visibility", "missing; use %s or %s", AllCenters, CreationCenterOnly)
	}
	return "", refuse("visibility", "%s is neither %s nor %s", quote(string(v)), AllCenters, CreationCenterOnly)
}

func quote(s string) string { return wire.Quote(s) }
