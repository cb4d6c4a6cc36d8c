package query

import (
	"cmp"
	"context"
	"strings"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/read/fleet"
)

const defaultSearchLimit = 50

// Search is a search for people to use. Every field is optional, and a vessel
// must match all that are given.
type Search struct {
	// Text is a present or former name, or its first letters, or a whole IMO
	// number, MMSI, call sign or id that a vessel was imported by. It forgives case,
	// accents, punctuation, spacing, the order of words, a prefix such as MV, and
	// one typo in a word of five letters or more. It may be as long as a name. With
	// no text, the order is alphabetical.
	Text string

	Category       string
	CreationCenter string
	Port           string // of the last departure, however long ago
	// Attributes must each have exactly that value.
	Attributes map[string]string

	Offset int
	Limit  int // 50 if zero, and at most [MaxPageSize]
}

// Found is the answer to a search.
type Found struct {
	Vessels []Vessel `json:"vessels"` // best first
	Total   int      `json:"total"`   // how many match, on all pages
	// Matches says how the text matched each of Vessels. It is empty if the search has no text.
	Matches []Match `json:"matches"`
}

// Match is how a search's text matched a vessel. Later releases may add values.
type Match string

// The ways to match, best first. The last two are near misses, which may well be another vessel.
const (
	MatchIdentifier Match = "identifier"   // its IMO number, MMSI or call sign, or the id that it was imported by
	MatchName       Match = "name"         // its name, or a part of it
	MatchFormerName Match = "former_name"  // a name that it had before, or a part of one
	MatchTypo       Match = "typo"         // its name, but for a typo
	MatchPartOfText Match = "part_of_text" // nothing else matched, and the text has its whole name or its number
)

// Search answers from the fleet in memory, which the first search loads. A vessel that is hidden from the center
// changes nothing in the answer.
func (v viewer) Search(ctx context.Context, s Search) (Found, error) {
	q := v.query(s)
	if v.err != nil {
		return Found{}, v.err
	}
	hits, total, err := v.db.reader().Search(ctx, q)
	if err != nil {
		return Found{}, err
	}
	found := Found{make([]Vessel, len(hits)), total, make([]Match, 0, len(hits))}
	for i, hit := range hits {
		found.Vessels[i] = Vessel(hit.Vessel)
		if hit.Match != "" {
			found.Matches = append(found.Matches, Match(hit.Match))
		}
	}
	return found, nil
}

// query normalizes a search, and notes its first fault.
func (v *viewer) query(s Search) fleet.Query {
	optional := func(what string, normalize func(string) (string, error), text string) string {
		if strings.TrimSpace(text) == "" {
			return ""
		}
		return v.text(what, normalize, text)
	}
	q := fleet.Query{
		Center: v.center, Unrestricted: v.unrestricted,
		Text:           optional("text", events.LookupName, s.Text),
		Category:       optional("category", events.LookupCategory, s.Category),
		CreationCenter: optional("creation center", events.LookupCenter, s.CreationCenter),
		Port:           optional("port", events.LookupPort, s.Port),
		Offset:         s.Offset, Limit: cmp.Or(s.Limit, defaultSearchLimit),
	}
	switch {
	case s.Offset < 0:
		v.refuse("offset: %d is negative", s.Offset)
	case s.Limit < 0 || s.Limit > MaxPageSize:
		v.refuse("limit: %d is not between 0 and %d", s.Limit, MaxPageSize)
	case len(s.Attributes) > events.MaxAttributes:
		v.refuse("attributes: %d, and a vessel has at most %d", len(s.Attributes), events.MaxAttributes)
	case len(s.Attributes) > 0:
		q.Attributes = v.attributes(s.Attributes)
	}
	return q
}

func (v *viewer) attributes(given map[string]string) map[string]string {
	normal := make(map[string]string, len(given))
	for key, value := range given {
		key = v.text("attribute's key", events.AttributeKey, key)
		value = v.text("attribute "+key, events.AttributeValue, value)
		if other, found := normal[key]; found && other != value {
			v.refuse("attribute %s: given with two values", key)
		}
		normal[key] = value
	}
	return normal
}
