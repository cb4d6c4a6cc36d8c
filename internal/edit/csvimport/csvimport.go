// Package csvimport turns the rows of a CSV file into the data of events.
//
// It reads files as people and spreadsheets save them, and guesses nothing: what has two meanings is an error.
// The caller hands it UTF-8. Its errors name the flags of "projector import".
package csvimport

import (
	"errors"
	"hash/maphash"
	"io"
	"iter"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Row is what one row says of a vessel.
type Row struct {
	ID events.ID
	// Data is a normalized Created or DepartureRecorded, except that a Created's visibility is empty if the row
	// says nothing of it. Data is nil if [Options.Where] drops the row.
	Data events.Data
}

// Read streams the file's rows.
//
// A bad row yields as much as could be read of it, with a [*RowError], and reading goes on. Any other error is
// the last thing yielded, and the rows before it should not be used.
func Read(r io.Reader, o Options) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		t, err := openTable(r, o)
		if err != nil {
			yield(Row{}, err)
			return
		}
		for {
			row, err := t.next()
			if errors.Is(err, io.EOF) {
				return
			}
			bad, _ := errors.AsType[*RowError](err)
			if row.ID.UUID == uuid.Nil {
				row.ID = t.readableID()
			}
			if bad != nil {
				bad.Restricts = t.restriction(row.ID, bad.Field == "row")
			}
			if err != nil {
				err = t.locate(err)
			}
			if !yield(row, err) || err != nil && bad == nil {
				return
			}
		}
	}
}

// FindSharedIDs reads a file of vessels, and returns the ids to which it gives three or more names. Two names are
// a rename. More are probably several ships whose owners typed the same dummy id, such as 1234567, whose check
// digit is even right.
func FindSharedIDs(r io.Reader, o Options) (map[uuid.UUID]bool, error) {
	shared, seed := map[uuid.UUID]bool{}, maphash.MakeSeed()
	names := map[uuid.UUID][2]uint64{} // hashes, because they are kept for every vessel
	for row, err := range Read(r, o) {
		if _, inRow := errors.AsType[*RowError](err); err != nil && !inRow {
			return nil, err
		}
		created, _ := row.Data.(events.Created)
		id := row.ID.UUID
		if created.Name == "" || id == uuid.Nil {
			continue
		}
		name := maphash.String(seed, projection.Fold(created.Name))
		switch seen, ok := names[id]; {
		case !ok:
			names[id] = [2]uint64{name, name}
		case seen[0] == seen[1]:
			names[id] = [2]uint64{seen[0], name}
		case name != seen[0] && name != seen[1]:
			shared[id] = true
		}
	}
	return shared, nil
}
