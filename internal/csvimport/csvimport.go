// Package csvimport turns a CSV export into events.
//
// It reads files as people and spreadsheets save them, and guesses nothing:
// what has two meanings is an error. The caller hands it UTF-8.
package csvimport

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
)

// RowError is a fault in one row. The other rows are sound without it.
type RowError struct {
	File  string
	Line  int
	Field string // "row" if no one field is at fault
	Cause string
}

func (e *RowError) Error() string {
	return fmt.Sprintf("%s:%d: %s: %s", e.File, e.Line, e.Field, e.Cause)
}

// fault is an error that does not know its place in the file yet.
type fault struct {
	field, cause string
	fatal        bool // it casts doubt on other rows too, so skipping this one is not safe
}

func (f *fault) Error() string { return f.field + ": " + f.cause }

func badRow(field, format string, args ...any) error {
	return &fault{field: field, cause: fmt.Sprintf(format, args...)}
}

func badFile(field, format string, args ...any) error {
	return &fault{field: field, cause: fmt.Sprintf(format, args...), fatal: true}
}

func isFatal(err error) bool {
	var f *fault
	return err != nil && (!errors.As(err, &f) || f.fatal)
}

// Read streams the file's events, identical ones once. An event's ID depends
// only on its content.
//
// A bad row yields a [*RowError], and reading goes on. Any other error is the
// last thing yielded, and the events before it should not be used.
func Read(r io.Reader, o Options) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		c, err := newConverter(o)
		if err != nil {
			yield(events.Event{}, err)
			return
		}
		t := table{rows: newRows(r), converter: c}
		if err := t.open(); err != nil {
			yield(events.Event{}, locate(err, o.File, t.rows.start))
			return
		}
		sent := history{departures: map[digest]struct{}{}, created: map[uuid.UUID]uint64{}}
		for {
			e, err := t.next()
			if errors.Is(err, io.EOF) {
				return
			}
			if err != nil {
				if !yield(events.Event{}, locate(err, o.File, t.rows.start)) || isFatal(err) {
					return
				}
				continue
			}
			d := digestOf(e)
			if sent.repeats(e, d) {
				continue
			}
			e.ID = d.String()
			if !yield(e, nil) {
				return
			}
		}
	}
}

// history is the events that a file has given.
type history struct {
	departures map[digest]struct{}
	created    map[uuid.UUID]uint64 // the start of the digest of each vessel's last
}

// repeats notes an event, and reports whether sending it would change nothing.
// A file's Created events all have one time, so the last decides, and one that
// returns to an earlier row's values is no repeat.
func (h history) repeats(e events.Event, d digest) (repeat bool) {
	if e.Data.Type() == events.TypeCreated {
		short := binary.BigEndian.Uint64(d[:])
		repeat, h.created[e.Subject] = h.created[e.Subject] == short, short
		return repeat
	}
	_, repeat = h.departures[d]
	h.departures[d] = struct{}{}
	return repeat
}

func locate(err error, file string, line int) error {
	var f *fault
	switch {
	case !errors.As(err, &f):
		return fmt.Errorf("%s: %w", file, err)
	case f.fatal:
		return fmt.Errorf("%s:%d: %w", file, line, err)
	}
	return &RowError{File: file, Line: line, Field: f.field, Cause: f.cause}
}
