package main

import (
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/query"
)

func TestUsersTextStaysText(t *testing.T) {
	for format, want := range map[string]string{
		"table": "NAME                       PORT\n=1+1                       -\na;@b,\"c\"                   7\n\\u001b[2J\\u0009\\u009b\\u202e  -\n",
		"csv":   "name,port\n'=1+1,\n\"a;'@b,\"\"c\"\"\",7\n\\u001b[2J\\u0009\\u009b\\u202e,\n",
		"json":  `{"name":"=1+1","port":null}` + "\n" + `{"name":"a;@b,\"c\"","port":7}` + "\n" + `{"name":"\u001b[2J\t\u009b\u202e","port":null}` + "\n",
	} {
		var out strings.Builder
		p := newPrinter(&out, format)
		p.begin("name", "port")
		p.row("=1+1", nil)
		p.row(`a;@b,"c"`, 7)
		p.row("\x1b[2J\t\u009b\u202e", nil)
		p.end()
		tidy := func(s string) string {
			return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return r == ' ' }), " ")
		}
		if err := p.flush(); err != nil || tidy(out.String()) != tidy(want) {
			t.Errorf("%s: %v\n%s", format, err, out.String())
		}
	}
}

func TestASpreadsheetGetsTextAsText(t *testing.T) {
	for text, want := range map[any]string{
		"Étoile": "Étoile", "Tug 5": "Tug 5", 7: "7", "007": `"=""007"""`, "3E21": `"=""3E21"""`, "-5": `"=""-5"""`,
		"May 1": `"=""May 1"""`, "True": `"=""True"""`, "=1+1": "'=1+1", `1"&A1&"`: `"1""&A1&"""`, "1;=A1": "1;'=A1",
		`-1"&A1&"`: `"'-1""&A1&"""`,
	} {
		var out strings.Builder
		p := newPrinter(&out, "spreadsheet")
		p.begin("007")
		p.row(text)
		p.end()
		if err := p.flush(); err != nil || out.String() != "\ufeff007\n"+want+"\n" {
			t.Errorf("%v: got %q, %v", text, out.String(), err)
		}
	}
}

func TestAnExportImportsUnchanged(t *testing.T) {
	for _, format := range []string{"csv", "spreadsheet"} {
		for _, text := range []string{
			"étoile", "007", "0000000", "1.5", "3e21", "-5", "1,2", "may 1", "=x", `="007"`, `1"; =x`, "1\u00a0000", "1\u200f2",
		} {
			attributes := events.NewAttributes(map[string]string{"mmsi": text, "former_names": "a; " + text})
			want := events.Created{
				Name: text, Category: "007", CreationCenter: "0047", Visibility: events.AllCenters, Attributes: attributes,
			}
			var export strings.Builder
			p := vesselPrinter{printer: newPrinter(&export, format), show: []string{"mmsi"}}
			p.begin()
			p.vessel(query.Vessel{
				UUID: uuid.New(), Name: text, Category: want.Category, CreationCenter: want.CreationCenter,
				Visibility: want.Visibility, Attributes: attributes,
			})
			if err := p.flush(); err != nil {
				t.Fatal(err)
			}
			_, out, errOut := offline(t, export.String(), "import", "vessels", "-", "--dry-run")
			var e events.Event
			if err := e.UnmarshalJSON([]byte(out)); err != nil || e.Data != want {
				t.Errorf("%s: %q comes back as %q: %v, %s", format, text, out, err, errOut)
			}
		}
	}
}
