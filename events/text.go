package events

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"
	"golang.org/x/text/unicode/norm"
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

// Name normalizes a vessel's name.
func Name(s string) (string, error) { return text("name", s, MaxNameLength, nil) }

// Category normalizes a category, to lower case.
func Category(s string) (string, error) {
	return text("category", s, MaxTextLength, strings.ToLower)
}

// Port normalizes a port, to upper case.
func Port(s string) (string, error) { return text("port", s, MaxTextLength, strings.ToUpper) }

// Center normalizes a center, which keeps its case.
func Center(s string) (string, error) {
	s, err := text("creation_center", s, MaxTextLength, nil)
	if s == PublicScope {
		return "", refuse("creation_center", "%s is the scope of public vessels, not a center", PublicScope)
	}
	return s, err
}

// ParseSubject reads a vessel's UUID, in either case, with or without dashes.
func ParseSubject(s string) (uuid.UUID, error) {
	if s = strings.TrimSpace(s); s == "" {
		return uuid.Nil, refuse("subject", "missing; it is the vessel's UUID")
	}
	id, err := uuid.Parse(s)
	// uuid.Parse also takes any two bytes around a UUID for braces.
	if err != nil || len(s) > 36 {
		return uuid.Nil, refuse("subject", "%s is not a UUID", quote(s))
	}
	return id, nil
}

func text(field, s string, limit int, recase func(string) string) (string, error) {
	if err := required(field, s); err != nil {
		return "", err
	}
	s = norm.NFC.String(strings.TrimSpace(s))
	if recase != nil {
		s = norm.NFC.String(recase(s))
	}
	if n := utf8.RuneCountInString(s); n > limit {
		return "", refuse(field, "%d characters, and the limit is %d", n, limit)
	}
	return s, nil
}

func required(field, s string) error {
	switch {
	case strings.TrimSpace(s) == "":
		return refuse(field, "missing or empty")
	case !utf8.ValidString(s):
		return refuse(field, "not UTF-8")
	}
	return nil
}

func visibility(v, fallback Visibility) (Visibility, error) {
	switch Visibility(strings.ToLower(strings.TrimSpace(string(v)))) {
	case AllCenters:
		return AllCenters, nil
	case CreationCenterOnly:
		return CreationCenterOnly, nil
	case "":
		if fallback == "" {
			return "", refuse("visibility", "missing; use %s or %s", AllCenters, CreationCenterOnly)
		}
		return fallback, nil
	}
	return "", refuse("visibility", "%s is neither %s nor %s", quote(string(v)), AllCenters, CreationCenterOnly)
}

// quote makes a producer's text short and inert enough for a log line.
func quote(s string) string {
	const most = 80
	if utf8.RuneCountInString(s) > most {
		return fmt.Sprintf("%.*q…", most, s)
	}
	return strconv.Quote(s)
}
