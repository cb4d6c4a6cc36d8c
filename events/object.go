package events

import (
	"bytes"
	"strings"
)

// object is all the members of a JSON object, in the order written.
type object []member

// readObject splits a JSON object into its members. It checks nothing, so it
// reads past faults such as a bare NaN, and as far as a cut-off object goes.
func readObject(doc []byte) (all object) {
	doc, _ = unframe(doc)
	rest, more := bytes.CutPrefix(bytes.TrimSpace(doc), []byte("{"))
	for more {
		end := memberEnd(rest)
		text := bytes.TrimSpace(rest[:end])
		nameEnd := stringEnd(text, 0)
		name, err := unquote(text[:nameEnd])
		if value, ok := bytes.CutPrefix(bytes.TrimSpace(text[nameEnd:]), []byte(":")); ok && err == nil {
			all = append(all, member{name: string(name), raw: bytes.TrimSpace(value)})
		}
		rest, more = bytes.CutPrefix(rest[end:], []byte(","))
	}
	return all
}

// memberEnd returns the index of the comma or bracket that ends the first member.
func memberEnd(text []byte) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			i = stringEnd(text, i) - 1
		case c == '{' || c == '[':
			depth++
		case depth == 0 && (c == ',' || c == '}' || c == ']'):
			return i
		case c == '}' || c == ']':
			depth--
		}
	}
	return len(text)
}

// stringEnd returns the index after the string that opens at start.
func stringEnd(text []byte, start int) int {
	for i := start + 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(text)
}

func (o object) names() (names []string) {
	for _, m := range o {
		names = append(names, m.name)
	}
	return names
}

// named returns the members of that name or, failing those, of another spelling of it.
func (o object) named(name string) object {
	var exact, similar object
	for _, m := range o {
		bare, _ := cutBindingPrefix(strings.ToLower(m.name))
		switch {
		case m.absent():
		case m.name == name:
			exact = append(exact, m)
		case foldName(bare) == name:
			similar = append(similar, m)
		}
	}
	if exact == nil {
		return similar
	}
	return exact
}

func (o object) has(name string) bool { return len(o.named(name)) > 0 }

func (o object) text(name string) string {
	if found := o.named(name); len(found) > 0 {
		return found[0].looseText()
	}
	return ""
}

// looseText returns a string or a number as text, and "" for anything else.
func (m *member) looseText() string {
	if m.header {
		return strings.Trim(string(m.raw), `"`)
	}
	var f fields
	if text := f.code(m); f.err == nil {
		return text
	}
	return ""
}
