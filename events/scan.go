package events

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// This file checks JSON's syntax and finds the known members in one pass, which
// is most of the work of decoding. It allows repeated names and invalid UTF-8,
// since only the known members are held to those rules.
//
// Each skip function takes the index at which a value starts, and returns the
// index after it, or invalid.

const (
	invalid    = -1
	maxNesting = 10_000
)

// scanObject checks that doc is one JSON object, and points each of members at
// its value inside doc.
func scanObject(doc []byte, members []member) error {
	start := skipSpace(doc, 0)
	if byteAt(doc, start) != '{' {
		return notAnObject(doc)
	}
	switch end := skipObject(doc, start, 1, members); {
	case end == invalid:
		return syntaxError(doc)
	case end < len(doc) && len(bytes.TrimSpace(doc[end:])) > 0:
		return errTextFollows
	}
	return nil
}

// byteAt returns 0 outside doc, which no JSON has.
func byteAt(doc []byte, i int) byte {
	if uint(i) < uint(len(doc)) {
		return doc[i]
	}
	return 0
}

func skipSpace(doc []byte, i int) int {
	for uint(i) < uint(len(doc)) && doc[i] <= ' ' && (doc[i] == ' ' || doc[i] == '\n' || doc[i] == '\t' || doc[i] == '\r') {
		i++
	}
	return i
}

func skipObject(doc []byte, i, depth int, members []member) int {
	i = skipSpace(doc, i+1)
	if byteAt(doc, i) == '}' {
		return i + 1
	}
	for byteAt(doc, i) == '"' {
		nameEnd, plainName := skipString(doc, i)
		colon := skipSpace(doc, nameEnd)
		if byteAt(doc, colon) != ':' {
			return invalid
		}
		start := skipSpace(doc, colon+1)
		var end int
		var plain bool
		if byteAt(doc, start) == '"' {
			end, plain = skipString(doc, start)
		} else {
			end = skipValue(doc, start, depth)
		}
		if end == invalid {
			return invalid
		}
		name := doc[i+1 : nameEnd-1]
		if !plainName && members != nil {
			name, _ = unquote(doc[i:nameEnd]) // one that is not UTF-8 matches none
		}
		if known := indexOf(members, name); known >= 0 {
			members[known].set(doc[start:end])
			members[known].plain = plain
		}
		switch i = skipSpace(doc, end); byteAt(doc, i) {
		case '}':
			return i + 1
		case ',':
			i = skipSpace(doc, i+1)
		default:
			return invalid
		}
	}
	return invalid
}

func indexOf(members []member, name []byte) int {
	for i := range members {
		if known := members[i].name; len(known) == len(name) && known[0] == name[0] && known == string(name) {
			return i
		}
	}
	return -1
}

func skipArray(doc []byte, i, depth int) int {
	i = skipSpace(doc, i+1)
	if byteAt(doc, i) == ']' {
		return i + 1
	}
	for {
		switch i = skipSpace(doc, skipValue(doc, i, depth)); byteAt(doc, i) {
		case ']':
			return i + 1
		case ',':
			i = skipSpace(doc, i+1)
		default:
			return invalid
		}
	}
}

// skipValue takes the depth of what holds the value.
func skipValue(doc []byte, i, depth int) int {
	switch c := byteAt(doc, i); {
	case c == '"':
		end, _ := skipString(doc, i)
		return end
	case c == '{' && depth < maxNesting:
		return skipObject(doc, i, depth+1, nil)
	case c == '[' && depth < maxNesting:
		return skipArray(doc, i, depth+1)
	case c == '-' || isDigit(c):
		return skipNumber(doc, i)
	}
	for _, literal := range [...]string{"null", "true", "false"} {
		if end := i + len(literal); end <= len(doc) && string(doc[i:end]) == literal {
			return end
		}
	}
	return invalid
}

// skipString also reports whether the string is plain: ASCII with no escapes.
func skipString(doc []byte, i int) (end int, plain bool) {
	plain = true
	for i++; ; i++ {
		for i+8 <= len(doc) {
			if found := notPlain(binary.LittleEndian.Uint64(doc[i:])); found != 0 {
				i += bits.TrailingZeros64(found) / 8
				break
			}
			i += 8
		}
		switch c := byteAt(doc, i); {
		case c == '"':
			return i + 1, plain
		case c < ' ':
			return invalid, false
		case c == '\\':
			size := escapeSize(doc[i:])
			if size == 0 {
				return invalid, false
			}
			i += size - 1
			plain = false
		case c >= 0x80:
			plain = false
		}
	}
}

// notPlain tests eight bytes at once. The lowest bit that it sets is in the first
// one that is a quote, a backslash, a control character or not ASCII.
func notPlain(word uint64) uint64 {
	const each = 0x0101010101010101
	// A byte's top bit is set by subtracting more than the byte holds.
	quotes, backslashes, controls := (word^each*'"')-each, (word^each*'\\')-each, word-each*' '
	return (quotes | backslashes | controls | word) & (each * 0x80)
}

// escapeSize returns the length of the escape that text starts with, or 0 if it is invalid.
func escapeSize(text []byte) int {
	switch byteAt(text, 1) {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return 2
	case 'u':
		if len(text) >= 6 && len(bytes.TrimLeft(text[2:6], "0123456789abcdefABCDEF")) == 0 {
			return 6
		}
	}
	return 0
}

func skipNumber(doc []byte, i int) int {
	if doc[i] == '-' {
		i++
	}
	if byteAt(doc, i) == '0' {
		i++
	} else {
		i = skipDigits(doc, i)
	}
	if byteAt(doc, i) == '.' {
		i = skipDigits(doc, i+1)
	}
	if c := byteAt(doc, i); c == 'e' || c == 'E' {
		if sign := byteAt(doc, i+1); sign == '+' || sign == '-' {
			i++
		}
		i = skipDigits(doc, i+1)
	}
	return i
}

func skipDigits(doc []byte, start int) int {
	i := start
	for isDigit(byteAt(doc, i)) {
		i++
	}
	if i == start {
		return invalid
	}
	return i
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
