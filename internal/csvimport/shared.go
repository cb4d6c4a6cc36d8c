package csvimport

import (
	"errors"
	"hash/maphash"
	"io"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
)

// FindSharedIDs reads a file of vessels, and returns those that it gives three
// or more names. Two are a rename. More are probably several ships whose owners
// typed the same dummy, such as 1234567, whose check digit is even right.
//
// It passes over bad rows, which [Read] reports.
func FindSharedIDs(r io.Reader, o Options) (map[uuid.UUID]bool, error) {
	o.SharedIDs, o.LeftOut = nil, nil
	t, err := openTable(r, o)
	if err != nil {
		return nil, err
	}
	shared, seed := map[uuid.UUID]bool{}, maphash.MakeSeed()
	names := map[uuid.UUID][2]uint64{} // hashes, as they are kept for every vessel
	for {
		row, err := t.next()
		switch {
		case errors.Is(err, io.EOF):
			return shared, nil
		case isFatal(err):
			return nil, t.locate(err)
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
}
