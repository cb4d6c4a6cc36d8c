package events

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/big"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/vesselprojector/vessel-projector/internal/wire"
)

// member is a field of a JSON object, or a ce_ header, not yet read.
type member struct {
	name     string
	raw      []byte
	header   bool // raw is bare text, not JSON
	plain    bool // raw is a JSON string of ASCII with no escapes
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
		return boundedNumber.Match(m.raw)
	}
	return m.raw[0] == '-' || isDigit(m.raw[0])
}

// readObject splits a JSON object into its members, in the order written. Anything else has none.
func readObject(doc []byte) (all []member) {
	doc, _ = wire.Unframe(doc)
	i := skipSpace(doc, 0)
	if byteAt(doc, i) != '{' || skipValue(doc, i, 0) == invalid {
		return nil
	}
	for doc[i] != '}' {
		if i = skipSpace(doc, i+1); doc[i] != '"' {
			break
		}
		nameEnd, _ := skipString(doc, i)
		start := skipSpace(doc, skipSpace(doc, nameEnd)+1)
		end := skipValue(doc, start, 0)
		if name, err := unquote(doc[i:nameEnd]); err == nil {
			all = append(all, member{name: string(name), raw: doc[start:end]})
		}
		i = skipSpace(doc, end)
	}
	return all
}

// fields reads members and keeps the first fault, so callers check once.
type fields struct{ err error }

func (f *fields) fail(m *member, cause string) {
	if f.err == nil {
		f.err = &FieldError{Field: m.name, Cause: cause}
	}
}

// given reports whether m is present, with a single value to read.
func (f *fields) given(m *member) bool {
	if m.repeated {
		f.fail(m, "given twice, with different values")
	}
	return !m.repeated && !m.absent()
}

func (f *fields) text(m *member) string { return string(f.view(m)) }

// view returns the text without copying it, so it may point into the record.
func (f *fields) view(m *member) []byte {
	if m.plain && !m.repeated {
		return m.raw[1 : len(m.raw)-1]
	}
	return f.viewAny(m)
}

func (f *fields) viewAny(m *member) []byte {
	switch {
	case !f.given(m):
		return nil
	case m.header:
		return m.raw
	case m.raw[0] == '[' || m.raw[0] == '{':
		f.fail(m, "not a string, but "+quote(string(m.raw)))
		return nil
	case m.raw[0] != '"':
		f.fail(m, "not a string")
		return nil
	}
	s, err := unquote(m.raw)
	if err != nil {
		f.fail(m, "not UTF-8")
	}
	return s
}

// unquote makes a copy only if the string has escapes or is not ASCII, which is rare.
func unquote(quoted []byte) ([]byte, error) {
	end := len(quoted) - 1
	for i := 1; i <= end && quoted[i] != '\\' && ' ' <= quoted[i] && quoted[i] < utf8.RuneSelf; i++ {
		if quoted[i] == '"' {
			if i == end {
				return quoted[1:end], nil
			}
			break
		}
	}
	return jsontext.AppendUnquote(nil, quoted)
}

// code reads text that some producers hold as an integer.
func (f *fields) code(m *member) string {
	if f.given(m) && m.isNumber() {
		if digits := wholeDigits(m.raw); !bytes.ContainsAny(digits, ".eE") {
			return string(digits)
		}
	}
	return f.text(m)
}

// wholeDigits returns the digits of a whole number that is written as a float, because
// many serializers write every number so. It returns anything else as it is.
func wholeDigits(raw []byte) []byte {
	if !bytes.ContainsAny(raw, ".eE") || !boundedNumber.Match(bytes.TrimPrefix(raw, []byte("-"))) {
		return raw
	}
	n, _ := new(big.Rat).SetString(string(raw))
	if digits := n.Num().String(); n.IsInt() && len(digits) <= MaxAttributeValueLength {
		return []byte(digits)
	}
	return raw
}

func (f *fields) flag(m *member) bool {
	if !f.given(m) {
		return false
	}
	if m.raw[0] != 't' && m.raw[0] != 'f' {
		f.fail(m, "neither true nor false")
	}
	return m.raw[0] == 't'
}

func (f *fields) time(m *member) time.Time {
	if !f.given(m) {
		return time.Time{}
	}
	var t time.Time
	var err error
	if m.isNumber() {
		t, err = parseEpoch(string(m.raw))
	} else if text := f.view(m); t.UnmarshalText(text) != nil {
		t, err = ParseTime(string(text))
	}
	if err != nil {
		f.fail(m, err.Error())
	}
	return t
}

var errTextFollows = errors.New("text follows the JSON object")

func notAnObject(doc []byte) error {
	switch first := byteAt(doc, skipSpace(doc, 0)); {
	case first == '"':
		return errors.New("a JSON string, not a JSON object; it may have been serialized twice")
	case first == '[':
		return errors.New("a JSON array, not a JSON object; a batch is not read")
	case bytes.HasPrefix(doc, []byte("\xff\xfe")), bytes.HasPrefix(doc, []byte("\xfe\xff")):
		return errors.New("starts with the byte-order mark of UTF-16; JSON must be UTF-8")
	case bytes.HasPrefix(doc, []byte("\x1f\x8b")):
		return errors.New("gzip, not a JSON object; leave compression to the Kafka client")
	case bytes.HasPrefix(doc, []byte("ey")), bytes.HasPrefix(doc, []byte("ew")): // how base64 encodes "{"
		return errors.New("base64, not a JSON object")
	}
	return errors.New("not a JSON object")
}

// syntaxError says where and why doc is not JSON. It leaves out the library's
// path to the fault, which can be as long as the record.
func syntaxError(doc []byte) error {
	dec := jsontext.NewDecoder(bytes.NewBuffer(doc), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	_, err := dec.ReadValue()
	var syntax *jsontext.SyntacticError
	if errors.Is(err, io.ErrUnexpectedEOF) || !errors.As(err, &syntax) {
		return errors.New("the JSON is cut off")
	}
	return fmt.Errorf("not JSON at byte %d: %s", syntax.ByteOffset, strings.ToValidUTF8(syntax.Err.Error(), "?"))
}
