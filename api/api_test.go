// Package api_test checks that the documents beside it agree with package events.
package api_test

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/vesselprojector/vessel-projector/events"
)

type object = map[string]any

type message struct {
	Name    events.Type
	Payload struct {
		Ref string `yaml:"$ref"`
	}
	Examples []struct{ Payload object }
}

func messages(t *testing.T) map[string]message {
	t.Helper()
	text, err := os.ReadFile("asyncapi.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var doc struct {
		Components struct{ Messages map[string]message }
	}
	if err := yaml.Unmarshal(text, &doc); err != nil {
		t.Fatal(err)
	}
	return doc.Components.Messages
}

func compile(t *testing.T, location string) *jsonschema.Schema {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile(location)
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func convert[T any](from any) (to T, err error) {
	text, err := json.Marshal(from)
	if err != nil {
		return to, err
	}
	err = json.Unmarshal(text, &to)
	return to, err
}

func TestEachTypeHasAnExampleThatGoWritesAlike(t *testing.T) {
	var types []events.Type
	for _, m := range messages(t) {
		types = append(types, m.Name)
		for _, shown := range m.Examples {
			example := shown.Payload
			if err := compile(t, m.Payload.Ref).Validate(example); err != nil {
				t.Error(err)
			}
			e, err := convert[events.Event](example)
			if err != nil || e.Data.Type() != m.Name {
				t.Fatalf("%s: decoded as %v, %v", m.Name, e, err)
			}
			written, err := convert[object](e)
			if diff := cmp.Diff(example, written); diff != "" || err != nil {
				t.Errorf("%s: %v\n%s", m.Name, err, diff)
			}
		}
	}
	slices.Sort(types)
	want := []events.Type{events.TypeCreated, events.TypeDeleted, events.TypeDepartureRecorded, events.TypeVisibilityChanged}
	if diff := cmp.Diff(want, types); diff != "" {
		t.Error(diff)
	}
}

type absent struct{}

// edits returns example with one field set to value, for each field in turn.
func edits(example object, value any) map[string]object {
	all := map[string]object{}
	for field, old := range example {
		edited := maps.Clone(example)
		if edited[field] = value; value == (absent{}) {
			delete(edited, field)
		}
		all[field] = edited
		inner, _ := old.(object)
		for path, data := range edits(inner, value) {
			edited := maps.Clone(example)
			edited[field] = data
			all[field+"."+path] = edited
		}
	}
	return all
}

func TestTheSchemaAndTheDecoderAgree(t *testing.T) {
	letters := func(n int) string { return strings.Repeat("é", n) }
	strict := []any{
		absent{}, true, false, "x", "1.0", events.PublicScope, string(events.AllCenters), string(events.CreationCenterOnly),
		letters(events.MaxTextLength), letters(events.MaxTextLength + 1), letters(events.MaxNameLength), letters(events.MaxNameLength + 1),
		"2026-03-01T08:00:00.123456+05:30", "2026-03-01T08:00:00", "2026-02-30T08:00:00Z", "0001-01-01T00:00:00Z", "1970-01-01T00:00:00Z",
		string(events.TypeCreated), string(events.TypeDeleted), string(events.TypeVisibilityChanged), "VesselDeleted",
		"a\x00", "a\u0085b", "＿ＡＬＬ", "00000000-0000-0000-0000-000000000000", "2100-12-31T00:00:00Z", "2101-01-01T00:00:00Z", "3026-03-01T08:00:00Z",
		"imo:9074729", "https://example.org/9074729", "urn:imo:9074729",
	}
	// The decoder takes these in some fields, though a publisher should not write them.
	loose := []any{nil, "", " ", 1772352000, "ALL_CENTERS", "2026-03-01 08:00+0100", "0B5E7C1E8F4A4F0E9D573C1F6F0A2B11"}

	schema := compile(t, "events.schema.json")
	for _, m := range messages(t) {
		for i, value := range slices.Concat(strict, loose) {
			for _, example := range m.Examples {
				for path, doc := range edits(example.Payload, value) {
					e, refused := convert[events.Event](doc)
					if refused == nil {
						_, refused = e.Normalize()
					}
					if len(e.Unknown.Keys()) > 0 && strings.HasPrefix(path, "data.attributes") {
						refused = errors.New("the attributes are ignored")
					}
					invalid := schema.Validate(doc)
					if invalid == nil && refused != nil || invalid != nil && refused == nil && i < len(strict) {
						t.Errorf("%s with %s = %#v:\nschema: %v\ndecoder: %v", m.Name, path, value, invalid, refused)
					}
				}
			}
		}
	}
}
