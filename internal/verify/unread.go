package verify

import (
	"context"
	"errors"
	"slices"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

// ErrUnread means that the projector read a record with a schema that the verification lacks.
var ErrUnread = errors.New("a record was not read")

// checkUnread makes sure that the projector could not read these records
// either. Otherwise their events would go unchecked.
func (v *verifier) checkUnread(ctx context.Context, unread []store.RecordID) error {
	for ids := range slices.Chunk(unread, 100) {
		letters, err := v.Keyspace.DeadLetters.Get(ctx, ids)
		if err != nil {
			return err
		}
		for _, id := range ids {
			if !slices.ContainsFunc(letters, func(l store.DeadLetter) bool { return l.ID() == id }) {
				return fault.Mark(ErrUnread, "not finished: the projector read offset %d of partition %d with a schema that this check does not have",
					id.Offset, id.Partition)
			}
		}
	}
	return nil
}
