package events

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/wire"
)

// ParseID reads a vessel's id, from an event's subject or from a person. That is a
// UUID (in either case, with or without dashes or "urn:uuid:"), or KIND:VALUE
// such as "imo:9074729", which it reads as [NewID] does.
//
// It refuses URLs and other URNs, which would give a vessel that was not meant.
// The error is a [*FieldError] for "subject".
func ParseID(s string) (ID, error) { return parseID([]byte(s)) }

// ParseSubject reads only a UUID, in either case, with or without dashes.
// No event may have the zero UUID, but it is read too, because a keyspace may hold it.
func ParseSubject(s string) (uuid.UUID, error) {
	id, ok := parseUUID([]byte(strings.TrimSpace(s)))
	if !ok {
		return uuid.Nil, refuse("subject", "%s is not a UUID", quote(s))
	}
	return id, nil
}

func parseID(s []byte) (ID, error) {
	s = bytes.TrimSpace(s)
	if id, ok := parseUUID(s); ok {
		return ID{UUID: id}, nil
	}
	if len(s) == 0 {
		return ID{}, refuse("subject", "missing; it is the vessel's UUID, or KIND:VALUE like imo:9074729")
	}
	return parseKindAndValue(string(s))
}

func parseUUID(s []byte) (uuid.UUID, bool) {
	// Check the length, because the library accepts any two bytes around a UUID as braces.
	if len(s) != 32 && len(s) != 36 {
		return uuid.Nil, false
	}
	id, err := uuid.ParseBytes(s)
	return id, err == nil
}

var (
	uuidPrefix = regexp.MustCompile(`^(?i:urn:)?(?i:uuid):`)
	// A kind starts with a letter, so that 12:30 is no id.
	kindAndValue = regexp.MustCompile(`(?s)^(\pL[^:/\\?#=]*):(.*)$`)
	// These words are not kinds of id. They only label an id, as in "vessel:0b5e7c1e-…".
	labels = []string{
		"id", "guid", "key", "subject", "ship", "ships", "shipid", "vessel", "vessels", "vesselid", "vesseluuid",
	}
)

func parseKindAndValue(s string) (ID, error) {
	if prefix := uuidPrefix.FindString(s); prefix != "" {
		id, err := ParseSubject(s[len(prefix):])
		return ID{UUID: id}, err
	}
	parts := kindAndValue.FindStringSubmatch(s)
	if parts == nil {
		return ID{}, refuse("subject", "%s is not a UUID, nor KIND:VALUE like imo:9074729", quote(s))
	}
	kind, value := parts[1], strings.TrimSpace(parts[2])
	_, isUUID := parseUUID([]byte(strings.Trim(value, "{}")))
	switch {
	case strings.HasPrefix(value, "/") || wire.FoldName(kind) == "urn":
		return ID{}, refuse("subject", "%s is a URL or a URN; give the vessel's UUID, or KIND:VALUE like imo:9074729", quote(s))
	case slices.Contains(labels, wire.FoldName(kind)) && (isUUID || strings.Contains(value, ":")):
		return ID{}, refuse("subject",
			"%s would be another vessel than %s; leave out %s", quote(s), quote(value), quote(kind+":"))
	}
	id, err := NewID(kind, value)
	if err != nil {
		return ID{}, refuse("subject", "after %s, %s", quote(kind+":"), cause(err))
	}
	return id, nil
}
