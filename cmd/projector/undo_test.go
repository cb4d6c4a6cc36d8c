package main

import (
	"net"
	"strings"
	"testing"
)

func TestABadChoiceOfEventsIsRefusedBeforeAnythingIsRead(t *testing.T) {
	server, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close() // it never answers, so a command that connects fails with another message
	t.Setenv("PROJECTOR_BROKERS", server.Addr().String())
	t.Setenv("PROJECTOR_CASSANDRA", server.Addr().String())
	t.Setenv("PROJECTOR_SOURCE", "kari") // says who the user is, and chooses no events
	for want, args := range map[string][]string{
		"--source is empty":         {"undo", "--source", " ", "--since", "1h"},
		"missing flags: --source":   {"undo", "--since", "1h"},
		"missing flags: --since":    {"undo", "--source", "a"},
		"has no zone":               {"undo", "--source", "a", "--since", "2026-03-01T08:00"},
		"--until is before --since": {"undo", "--source", "a", "--since", "1h", "--until", "2h"},
		"is not a time":             {"history", "--since", "yesterday"},
		"give it as":                {"history", "--source="},
		`--type "sunk"`:             {"history", "--type", "sunk"},
	} {
		var out strings.Builder
		code := execute(t.Context(), args, strings.NewReader(""), &out, &out)
		if code != 2 || !strings.Contains(out.String(), want) {
			t.Errorf("%q exits %d: %s", args, code, &out)
		}
	}
}
