package events_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"go.uber.org/goleak"

	"github.com/vesselprojector/vessel-projector/events"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// An ignored member is checked only for its syntax, so the event around it is
// accepted just if a JSON library takes the whole.
func FuzzTheScannerTakesWhatALibraryDoes(f *testing.F) {
	for _, seed := range []string{
		``, `0`, `-`, `-0.5e+10`, `01`, `1.`, `.5`, `1e`, `1E-`, `tru`, `true`, `nullx`, `NaN`, ` [ ] `, `[1,]`, `[,1]`, `[1 2]`, `[1,[2,{"a":[]}]]`,
		`{}`, `{ "a" : 1 , "a" : 2 }`, `{"a":1,}`, `{"a"}`, `{"a":}`, `{1:2}`, `{"a":1]`, `1}`, `1,"":2`, "\v1", "\x00",
		`"`, `""`, `"\"`, `"\\"`, `"\x"`, `"\u12"`, `"\u00e9 \ud800"`, `"\u00g0"`, "\"\x1f\"", "\"\x7f\xff\"", `"1234567\"12345678é123456789"`, "\"12345678\n\"",
		strings.Repeat("[", 9999) + strings.Repeat("]", 9999), strings.Repeat("[", 10_000) + strings.Repeat("]", 10_000),
	} {
		f.Add(seed)
	}
	const start = `{"specversion":"1.0","type":"vessel.deleted","ignored":`
	f.Fuzz(func(t *testing.T, member string) {
		doc := []byte(start + member + "}")
		valid := jsontext.Value(doc).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
		_, err := events.Decode(events.Record{Value: doc})
		fault, _ := errors.AsType[*events.FieldError](err)
		if refused := fault != nil && fault.Field == "value"; refused == valid && len(doc) <= events.MaxValueBytes {
			t.Errorf("the library says valid: %t, and Decode: %v", valid, err)
		}
	})
}
