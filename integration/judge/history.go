// Package judge decides whether what readers saw keeps the promises of
// docs/guarantees.md. It has no I/O or clock, and shares no code with the product.
//
// A history is recorded by several processes, on one machine's clock. Each vessel
// is written by one driver, which confirms a write before it sends the next, so a
// vessel's states are in a known order.
package judge

import (
	"fmt"
	"time"
)

// History is all that was written and read.
type History struct {
	// Owner is the center that created every vessel.
	Owner   string
	Writes  []Write // in the order sent
	Reads   []Read
	Changes []Change // each watch's in the order yielded
	Watches []Source // each began before the first write, and was only ever resumed from its token
	Phases  []Phase
}

// State is a vessel after some write. The zero State is a vessel that does not exist.
type State struct {
	Name   string `json:"name,omitempty"`
	Hidden bool   `json:"hidden,omitempty"`
}

func (s State) String() string {
	switch {
	case s.Name == "":
		return "nothing"
	case s.Hidden:
		return fmt.Sprintf("hidden %q", s.Name)
	}
	return fmt.Sprintf("public %q", s.Name)
}

// Write is one event, and the state in which it leaves its vessel.
type Write struct {
	Vessel    int
	State     State
	Sent      time.Time // taken before it was first published
	Confirmed time.Time // taken after WaitFor returned; zero if it has not
}

// Row is a vessel as a reader was shown it.
type Row struct {
	Vessel int `json:"vessel"`
	State
}

// Source is one kind of read, or of watch, by one center.
type Source struct{ Kind, Center string }

// Read is a read that was answered. A read that fails breaks no promise.
type Read struct {
	Source
	Began, Ended time.Time
	// MaxAge is the d of Cached(d).
	MaxAge time.Duration
	// Asked is the vessels that it asked for, or nil if it asked for all.
	Asked []int
	// ByScope is set for a list of the tables, which may lack a vessel that
	// moves to another scope while it is read.
	ByScope bool
	Rows    []Row
}

// Change is what a watch yielded. Its state is zero if the vessel was gone.
type Change struct {
	Source
	Row
	At    time.Time
	Token string
}

// Phase is a stretch of time under one fault. At its end every write has been
// confirmed, and the watches have been given time to catch up.
type Phase struct {
	Name         string
	Began, Ended time.Time
}

// Record is a line of a reader's file. It holds a read or a change.
type Record struct {
	Read   *Read   `json:",omitempty"`
	Change *Change `json:",omitempty"`
}

// Add puts a record in the history.
func (h *History) Add(r Record) {
	if r.Read != nil {
		h.Reads = append(h.Reads, *r.Read)
	}
	if r.Change != nil {
		h.Changes = append(h.Changes, *r.Change)
	}
}
