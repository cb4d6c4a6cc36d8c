// Package csvimport turns a CSV export into events.
//
// It reads files as people and spreadsheets save them, and guesses nothing:
// what has two meanings is an error. The caller hands it UTF-8.
package csvimport

import (
	"encoding/binary"
	"errors"
	"io"
	"iter"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
)

// Read streams the file's events, identical ones once. An event's ID depends
// only on its content.
//
// A bad row yields a [*RowError], and reading goes on. Any other error is the
// last thing yielded, and the events before it should not be used. Either
// may be inside a [*Remedy].
func Read(r io.Reader, o Options) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		t, err := openTable(r, o)
		if err != nil {
			yield(events.Event{}, err)
			return
		}
		seen := deduplicator{departures: map[digest]struct{}{}, created: map[uuid.UUID]uint64{}, corrected: map[uuid.UUID]int64{}}
		for {
			e, err := t.next()
			if errors.Is(err, io.EOF) {
				return
			}
			if err != nil {
				if !yield(events.Event{}, t.locate(err)) || isFatal(err) {
					return
				}
				continue
			}
			if !seen.repeats(e) && !yield(e, nil) {
				return
			}
		}
	}
}

// deduplicator remembers the events that a file has given.
type deduplicator struct {
	departures map[digest]struct{}
	created    map[uuid.UUID]uint64 // the start of the digest of each vessel's last
	corrected  map[uuid.UUID]int64  // when each vessel's latest correction says that it left
}

// repeats notes an event, and reports whether sending it would change nothing.
// A file's Created events all have one time, so the last decides, and one that
// returns to an earlier row's values is no repeat. So do its corrections, of
// which the one that left last must decide: an earlier one is not sent after it.
func (seen deduplicator) repeats(e events.Event) (repeat bool) {
	d := digestOf(e)
	if e.Data.Type() == events.TypeCreated {
		short := binary.BigEndian.Uint64(d[:])
		repeat, seen.created[e.Subject] = seen.created[e.Subject] == short, short
		return repeat
	}
	if departure, _ := e.Data.(events.DepartureRecorded); departure.Correction {
		left := departure.DepartedAt.UnixMilli()
		if latest, ok := seen.corrected[e.Subject]; ok && left < latest {
			return true
		}
		seen.corrected[e.Subject] = left
	}
	_, repeat = seen.departures[d]
	seen.departures[d] = struct{}{}
	return repeat
}
