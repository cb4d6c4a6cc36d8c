// Package wire has the few rules about a record's bytes that the strict decoder
// (package events) and the lenient parser (package salvage) share.
package wire

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// Header is a Kafka record header.
type Header = struct {
	Key   string `json:"key"`
	Value []byte `json:"value"`
}

// SaysStructured reports whether the content type is that of a whole event, in
// any format. Then any ce_ headers are left over from another record.
func SaysStructured(headers []Header) bool {
	const key, prefix = "content-type", "application/cloudevents"
	for _, h := range headers {
		if len(h.Key) == len(key) && strings.EqualFold(h.Key, key) {
			mediaType := bytes.TrimLeft(h.Value, " \t\"")
			start := mediaType[:min(len(mediaType), len(prefix))]
			if string(start) == prefix || bytes.EqualFold(start, []byte(prefix)) {
				return true
			}
		}
	}
	return false
}

// The prefixes of schema registries: the first byte, and the whole length.
const (
	confluentMagic, confluentBytes = 0, 5
	glueMagic, glueBytes           = 3, 18
)

// Unframe returns doc without what serializers put before their JSON: a schema
// registry's prefix, and a byte-order mark.
func Unframe(doc []byte) (rest []byte, registry bool) {
	switch {
	case len(doc) >= confluentBytes && doc[0] == confluentMagic:
		doc, registry = doc[confluentBytes:], true
	case len(doc) >= glueBytes && doc[0] == glueMagic:
		doc, registry = doc[glueBytes:], true
	}
	return bytes.TrimPrefix(doc, []byte("\ufeff")), registry
}

// FoldName returns a name in lower case, without its punctuation.
func FoldName(name string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// Quote shortens and escapes a producer's text, for a message.
func Quote(s string) string {
	const most = 80
	if utf8.RuneCountInString(s) > most {
		return fmt.Sprintf("%.*q…", most, s)
	}
	return strconv.Quote(s)
}

// Narrow turns full-width letters, digits, punctuation and spaces into ASCII.
func Narrow(s string) string {
	return strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf {
			return r
		}
		if narrow := width.LookupRune(r).Folded(); narrow != 0 && narrow < utf8.RuneSelf {
			return narrow
		}
		return r
	}, s)
}

// NamesVessel reports whether an event's type has "vessel" in it. Any other type is someone else's.
func NamesVessel(kind string) bool {
	return strings.HasPrefix(kind, "vessel") || strings.Contains(strings.ToLower(Narrow(kind)), "vessel")
}
