package events_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/vesselprojector/vessel-projector/events"
)

func withAttributes(attributes string) string {
	return strings.TrimSuffix(createdData, "}") + `,"attributes":` + attributes + "}"
}

// numbered returns the members "a00":"x" and so on.
func numbered(n int) string {
	var members []string
	for i := range n {
		members = append(members, fmt.Sprintf(`"a%02d":"x"`, i))
	}
	return strings.Join(members, ",")
}

func TestAttributesAreNormalizedAndNeverRefuseARecord(t *testing.T) {
	longest := `{"` + strings.Repeat("é", 64) + `":"` + strings.Repeat("é", 100) + `"}`
	for _, c := range []struct{ written, want, fault string }{
		{`{" ＩＭＯ ":9074729,"Flag":" ＭＴ","ice":true,"draught":7.50}`, `{"draught":"7.50","flag":"MT","ice":"true","imo":"9074729"}`, ""},
		{`{"a":null,"b":[1],"c":{"d":1},"e":" ","f":"\ud800","imo":"1","IMO":1}`, `{"imo":"1"}`, ""},
		{`["imo"]`, `{}`, ""},
		{`"{\"imo\":1}"`, `{"imo":"1"}`, ""},
		{`[{"key":"IMO","value":1.0},{"value":null,"key":"flag"},["ice",true]]`, `{"ice":"true","imo":"1"}`, ""},
		{`"[{\"key\":\"imo\",\"value\":\"1\"}]"`, `{"imo":"1"}`, ""},
		{`{"a":9100102.0,"b":2.27100102E8,"c":-50e-1,"d":-0.0,"e":9007199254740993.0}`, `{"a":"9100102","b":"227100102","c":"-5","d":"0","e":"9007199254740993"}`, ""},
		{`{"a":21.5,"b":"1.0","c":1e-3,"d":1e999999999,"e":12e99}`, `{"a":"21.5","b":"1.0","c":"1e-3","d":"1e999999999","e":"12e99"}`, ""},
		{longest, longest, ""},
		{`{"imo":"1","note":"` + strings.Repeat("x", 101) + `"}`, `{"imo":"1"}`, `the value of "note": 101 characters`},
		{`{"imo":"1","` + strings.Repeat("x", 65) + `":"x"}`, `{"imo":"1"}`, "65 characters"},
		{`{"imo":"1","":"x"}`, `{"imo":"1"}`, "empty"},
		{`{"imo":"1","note":"a\nb"}`, `{"imo":"1"}`, "control character"},
		{`{"imo":"1","flag":"MT","FLAG":"NO","Flag":"MT"}`, `{"imo":"1"}`, "twice"},
		{`{"z":"x",` + numbered(16) + `}`, `{` + numbered(16) + `}`, "17 of them"},
	} {
		data := withAttributes(c.written)
		for _, r := range []events.Record{structured(with{"data": data}), binary("vessel.created", []byte(data))} {
			e, err := events.Decode(r)
			if created, _ := e.Data.(events.Created); err != nil || created.Attributes.String() != c.want {
				t.Errorf("%s: got %s, %v", c.written, created.Attributes, err)
			}
		}
		// One who publishes is told what the projector would leave out.
		var e events.Event
		if err := e.UnmarshalJSON(structured(with{"data": data}).Value); err != nil {
			t.Fatal(err)
		}
		if _, err := e.MarshalJSON(); (err == nil) != (c.fault == "") || !strings.Contains(fmt.Sprint(err), c.fault) {
			t.Errorf("%s: publishing gave %v", c.written, err)
		}
	}
}

func TestUnknownFieldsSurviveARoundTrip(t *testing.T) {
	for _, c := range []struct {
		changes with
		keys    []string
		written string
	}{
		{with{"data": `{"name":"A","category":"b","creation_center":"c","visibilty":"all_centers","big":12345678901234567890}`},
			[]string{"big", "visibilty"}, `"big":12345678901234567890,`},
		{with{"data": quoted(withAttributes(`{"IMO":1,"owners":["a"]}`))}, []string{"attributes.owners"}, `"attributes":{"imo":"1","owners":["a"]}`},
		{with{"data": withAttributes(`[1]`)}, []string{"attributes"}, `"attributes":[1]`},
		{with{"data": withAttributes(`null`)}, nil, `"all_centers"}`},
		{with{"type": `"vessel.visibility_changed"`, "data": `{"visibility":"ALL_CENTERS","name":"A"}`}, []string{"name"}, `{"name":"A","visibility":"all_centers"}`},
		{with{"type": `"vessel.departure_recorded"`, "data": `{"correction":true,"why":"a typo"}`}, []string{"why"}, `{"correction":true,"why":"a typo"}`},
		{with{"type": `"vessel.deleted"`, "data": `{"why":"scrapped"}`}, []string{"why"}, `"data":{"why":"scrapped"}`},
		{with{"type": `"vessel.deleted"`, "data": `"{\"why\":"`}, nil, `Z"}`},
	} {
		var e, again events.Event
		if err := e.UnmarshalJSON(structured(c.changes).Value); err != nil || !slices.Equal(e.Unknown.Keys(), c.keys) {
			t.Errorf("%v: got %q, %v", c.changes, e.Unknown.Keys(), err)
		}
		value, err := e.MarshalJSON()
		if err != nil || !strings.Contains(string(value), c.written) || again.UnmarshalJSON(value) != nil || again != e {
			t.Errorf("%v: wrote %s, %v", c.changes, value, err)
		}
	}
}

func TestUnknownFieldsCannotChangeTheEvent(t *testing.T) {
	e, _ := events.Decode(departure(`{"port":"X","departed_at":1772352000}`))
	want := e
	e.Unknown = `{"correction":true,"port":"Y"}`
	value, _ := e.MarshalJSON()
	if got, err := events.Decode(events.Record{Value: value}); got != want {
		t.Errorf("got %+v, %v", got, err)
	}
	e.Unknown = "[]"
	if value, err := e.MarshalJSON(); err == nil {
		t.Errorf("wrote %s", value)
	}
}
