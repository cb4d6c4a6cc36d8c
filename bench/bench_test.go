package main

import (
	"math"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/vesselprojector/vessel-projector/events"
)

func TestOptionsRefuse(t *testing.T) {
	for args, cause := range map[string]string{
		"-brokers kafka.invalid:9092 -cassandra 127.0.0.1:9042":        "not a loopback",
		"-brokers localhost:9092 -cassandra [::1]:9042,192.0.2.1:9042": "192.0.2.1:9042 is not a loopback",
		"-brokers 127.0.0.1:9092":                                      "go together",
		"-brokers 127.0.0.1:9092 -cassandra 127.0.0.2:9042 -nodes 3":   "-nodes is for",
		"-only history,speed":                                          `"speed"`,
		"-rounds 0":                                                    "above 0",
	} {
		if _, err := parseOptions(strings.Fields(args)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %s", args, err, cause)
		}
	}
}

func TestHistoryHasItsStatedMix(t *testing.T) {
	const vessels, later = 1000, 50_000
	kinds := map[events.Type]float64{}
	f := newFleet(1)
	for c := range f.history(vessels, vessels+later) {
		kinds[c.event.Data.Type()]++
	}
	kinds[events.TypeCreated] -= vessels
	for kind, want := range map[events.Type]float64{events.TypeDepartureRecorded: 0.9, events.TypeVisibilityChanged: 0.08, events.TypeCreated: 0.02} {
		if got := kinds[kind] / later; math.Abs(got-want) > 0.005 {
			t.Errorf("%s: share %.3f, want %.2f", kind, got, want)
		}
	}
	characters := 0
	for _, v := range f.vessels {
		characters += utf8.RuneCountInString(v.Name)
	}
	if mean := float64(characters) / vessels; math.Abs(mean-13) > 0.5 {
		t.Errorf("names have %.1f characters, want about 13", mean)
	}
}

func TestPeersPrefixIsOfTheSameBacklog(t *testing.T) {
	a, b := newFleet(7), newFleet(7)
	b.clock = a.clock
	whole, prefix := slices.Collect(a.history(20, 1600)), slices.Collect(b.history(20, 200))
	if !slices.Equal(whole[:200], prefix) {
		t.Error("one seed gave two workloads")
	}
}

func TestCompare(t *testing.T) {
	for _, c := range []struct {
		rows   string
		strict strictness
		cause  string
	}{
		{"b a", exactly, ""},
		{"a b c", exactly, "1 rows are stray"},
		{"a b c", atLeast, ""},
		{"a c", atLeast, "1 rows are missing"},
	} {
		rows := strings.Fields(c.rows)
		next := func() (row string, ok bool) {
			if ok = len(rows) > 0; ok {
				row, rows = rows[0], rows[1:]
			}
			return row, ok
		}
		err := compare(map[string]bool{"a": true, "b": true}, c.strict, next, func() error { return nil })
		if (err == nil) != (c.cause == "") || err != nil && !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestTimingsAreMediansOfRounds(t *testing.T) {
	rounds := timings{{1, 2, 3, 4}, {10, 30, 20}, {900}}
	if got := rounds.at(0.5); got != 20 {
		t.Errorf("median %v, want 20", got)
	}
	if got := rounds.at(0.75); got != 25 {
		t.Errorf("p75 %v, want 25", got)
	}
}
