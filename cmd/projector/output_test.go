package main

import (
	"strings"
	"testing"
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
