package events

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// member is a known field of a JSON object, or a ce_ header, not yet read.
type member struct {
	name     string
	raw      []byte
	header   bool // raw is bare text, not JSON
	repeated bool // given twice with different values, so it has no one meaning
}

func (m *member) set(raw []byte) {
	m.repeated = m.repeated || m.raw != nil && !bytes.Equal(m.raw, raw)
	m.raw = raw
}

func (m *member) absent() bool {
	return len(m.raw) == 0 || !m.header && m.raw[0] == 'n'
}

func (m *member) isNumber() bool {
	if m.header {
		return epochNumber.Match(m.raw)
	}
	return jsontext.Value(m.raw).Kind() == '0'
}

// fields reads members and keeps the first fault, so callers check once.
type fields struct{ err error }

func (f *fields) fail(m *member, cause string) {
	if f.err == nil {
		f.err = &FieldError{Field: m.name, Cause: cause}
	}
}

// given reports whether m has one value to read.
func (f *fields) given(m *member) bool {
	if m.repeated {
		f.fail(m, "given twice, with different values")
	}
	return !m.repeated && !m.absent()
}

func (f *fields) text(m *member) string {
	switch {
	case !f.given(m):
		return ""
	case m.header:
		return string(m.raw)
	case m.raw[0] != '"':
		f.fail(m, "not a string")
		return ""
	}
	var buf [128]byte
	s, err := jsontext.AppendUnquote(buf[:0], m.raw)
	if err != nil {
		f.fail(m, "not UTF-8")
	}
	return string(s)
}

// code reads text that some producers hold as an integer.
func (f *fields) code(m *member) string {
	if f.given(m) && m.isNumber() && !bytes.ContainsAny(m.raw, ".eE") {
		return string(m.raw)
	}
	return f.text(m)
}

func (f *fields) time(m *member) time.Time {
	if !f.given(m) {
		return time.Time{}
	}
	var t time.Time
	var err error
	if m.isNumber() {
		t, err = parseEpoch(string(m.raw))
	} else {
		t, err = ParseTime(f.text(m))
	}
	if err != nil {
		f.fail(m, err.Error())
	}
	return t
}

type scanner struct {
	input   bytes.Buffer
	decoder jsontext.Decoder
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

// Only the known members are held to these two rules, as the rest are ignored.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// scanObject checks that doc is one JSON object, and points each of members at
// its value inside doc.
func scanObject(doc []byte, members []member) error {
	s := scanners.Get().(*scanner)
	defer scanners.Put(s)
	s.input = *bytes.NewBuffer(doc)
	d := &s.decoder
	d.Reset(&s.input, lenient...)

	if open, err := d.ReadToken(); err != nil || open.Kind() != '{' {
		return errors.New("not a JSON object")
	}
	for d.PeekKind() != '}' {
		name, err := d.ReadValue()
		if err != nil {
			return syntaxError(err)
		}
		if bytes.IndexByte(name, '\\') < 0 {
			name = name[1 : len(name)-1]
		} else {
			name, _ = jsontext.AppendUnquote(nil, name) // a name that is not UTF-8 matches none
		}
		known := slices.IndexFunc(members, func(m member) bool { return m.name == string(name) })
		value, err := d.ReadValue()
		if err != nil {
			return syntaxError(err)
		}
		if end := int(d.InputOffset()); known >= 0 {
			members[known].set(doc[end-len(value) : end])
		}
	}
	if _, err := d.ReadToken(); err != nil {
		return syntaxError(err)
	}
	if len(bytes.TrimSpace(doc[d.InputOffset():])) > 0 {
		return errors.New("text follows the JSON object")
	}
	return nil
}

// syntaxError leaves out the library's path to the fault, which can be as long
// as the record.
func syntaxError(err error) error {
	var syntax *jsontext.SyntacticError
	if errors.Is(err, io.ErrUnexpectedEOF) || !errors.As(err, &syntax) {
		return errors.New("the JSON is cut off")
	}
	return fmt.Errorf("not JSON at byte %d: %s", syntax.ByteOffset, strings.ToValidUTF8(syntax.Err.Error(), "?"))
}
