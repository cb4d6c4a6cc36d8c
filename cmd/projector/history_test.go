package main

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/edit"
)

func TestHistoryFitsATerminal(t *testing.T) {
	noon := time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)
	created := events.Created{
		Name: "Ada", Category: "tug", CreationCenter: "oslo", Visibility: events.AllCenters,
		Attributes: events.NewAttributes(map[string]string{"imo": "9074729", "note": strings.Repeat("é", 100)}),
	}
	var out strings.Builder
	a := &app{out: newPrinter(&out, "table")}
	err := newHistoryPrinter(a, false, false).print([]edit.HistoryRow{
		{Event: events.Event{Source: "kari/ships%202026.csv", Time: noon.AddDate(-26, -2, 0), Data: created}, Recorded: noon, Imported: true, InEffect: true},
		{Event: events.Event{Source: "\x1b[2J" + strings.Repeat("far/", 30), Time: noon, Data: events.Deleted{}}, Recorded: noon.Add(-time.Hour)},
	})
	if err != nil {
		t.Fatal(err)
	}
	got := out.String()
	for line := range strings.Lines(got) {
		if utf8.RuneCountInString(line) > terminalWidth+1 {
			t.Errorf("too long: %s", line)
		}
	}
	_, second, _ := strings.Cut(got, "dated 2026-03-01T12:00:00Z")
	if !strings.Contains(second, "2026-03-01 12:00  imported   yes        kari/ships 2026.csv\n") || !strings.Contains(second, "imo=9074729") ||
		strings.Contains(got, "2000") || strings.Contains(got, "\x1b") {
		t.Errorf("got:\n%s", got)
	}
}
