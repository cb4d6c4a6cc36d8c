package harness

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// Result is how a command ended. Its checks return it, so that they chain.
type Result struct {
	Code           int
	Stdout, Stderr string
	Took, CPU      time.Duration
	// PeakKiB is the most that was resident, or 0 where there is no /proc.
	PeakKiB int

	t       T
	command string
}

// Run runs a command to its end.
func (s *Site) Run(args ...string) Result {
	s.t.Helper()
	return s.Start(args...).Wait()
}

// Feed is Run with text on standard input.
func (s *Site) Feed(input string, args ...string) Result {
	s.t.Helper()
	return s.start(input, args).Wait()
}

// OK runs a command that must succeed.
func (s *Site) OK(args ...string) Result {
	s.t.Helper()
	return s.Run(args...).Exits(0)
}

// Exits demands an exit status, and no stack trace.
func (r Result) Exits(code int) Result {
	r.t.Helper()
	if r.Code != code || strings.Contains(r.Stderr, "goroutine ") {
		r.t.Fatalf("want status %d from %s", code, r)
	}
	return r
}

// Says demands each of the texts, on either stream.
func (r Result) Says(texts ...string) Result {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.Stdout+r.Stderr, text) {
			r.t.Errorf("want %q from %s", text, r)
		}
	}
	return r
}

// Notes demands each of the texts on standard error.
func (r Result) Notes(texts ...string) Result {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.Stderr, text) {
			r.t.Errorf("want %q on standard error from %s", text, r)
		}
	}
	return r
}

// OneLine demands a single line on standard error, and no result.
func (r Result) OneLine() Result {
	r.t.Helper()
	if r.Stdout != "" || strings.Count(r.Stderr, "\n") != 1 {
		r.t.Errorf("want only a one-line cause from %s", r)
	}
	return r
}

// Within demands that the command took no longer than limit.
func (r Result) Within(limit time.Duration) Result {
	r.t.Helper()
	if r.Took > limit {
		r.t.Errorf("want an exit within %s from %s", limit, r)
	}
	return r
}

func (r Result) String() string {
	return fmt.Sprintf("%s: status %d after %s\nstdout:\n%s\nstderr:\n%s",
		r.command, r.Code, r.Took.Round(time.Millisecond), tail(r.Stdout), tail(r.Stderr))
}

// Lines decodes the output of --output json: one object a line.
func Lines[T any](r Result) []T {
	r.t.Helper()
	var all []T
	for line := range strings.Lines(r.Stdout) {
		var value T
		if err := json.Unmarshal([]byte(line), &value); err != nil {
			r.t.Fatalf("line %q: %v, from %s", line, err, r)
		}
		all = append(all, value)
	}
	return all
}

// Object decodes an output that is a single line of JSON.
func Object[T any](r Result) T {
	r.t.Helper()
	all := Lines[T](r)
	if len(all) != 1 {
		r.t.Fatalf("want one object from %s", r)
	}
	return all[0]
}
