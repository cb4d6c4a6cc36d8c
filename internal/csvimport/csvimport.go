// Package csvimport turns the rows of a CSV export into the data of events.
//
// It reads files as people and spreadsheets save them, and guesses nothing:
// what has two meanings is an error. The caller hands it UTF-8.
package csvimport

import (
	"errors"
	"io"
	"iter"

	"github.com/vesselprojector/vessel-projector/events"
)

// Row is what one row says of a vessel.
type Row struct {
	ID events.ID
	// Data is a normalized Created or DepartureRecorded. But a Created's
	// visibility is empty if the row says nothing of it. Beside a [*RowError], it is a hide or nil.
	Data events.Data
}

// Read streams the file's rows.
//
// A bad row yields a [*RowError], and reading goes on. Any other error is the
// last thing yielded, and the rows before it should not be used. Either
// may be inside a [*Remedy].
func Read(r io.Reader, o Options) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		t, err := openTable(r, o)
		if err != nil {
			yield(Row{}, err)
			return
		}
		for {
			row, err := t.next()
			switch {
			case errors.Is(err, io.EOF):
				return
			case err != nil:
				hide := t.restriction(err)
				if !yield(hide, t.locate(err)) || isFatal(err) {
					return
				}
			case !yield(row, nil):
				return
			}
		}
	}
}
