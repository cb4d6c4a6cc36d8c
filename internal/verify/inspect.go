package verify

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Inspection is all that a keyspace holds of one vessel.
type Inspection struct {
	Journal     projection.Journal
	Rows        []InspectedRow
	DeadLetters []store.DeadLetter
}

// InspectedRow is a row that is there, or should be.
type InspectedRow struct {
	Key    projection.Key
	Drift  Kind // empty if the row is right
	Detail string
}

// Inspect reads a vessel's journal row, every row that its facts could give,
// and its dead letters. Only a full verification finds a stray row elsewhere.
func Inspect(ctx context.Context, k *store.Keyspace, id uuid.UUID) (Inspection, error) {
	journals, err := k.Journal.Read(ctx, []uuid.UUID{id})
	if err != nil {
		return Inspection{}, err
	}
	in := Inspection{Journal: journals[id]}
	facts := in.Journal.Merged()
	everyTable := projection.Layout{Indexing: projection.Tables}
	possible := append(everyTable.Possible(facts), projection.Key{Table: projection.ByUUID})
	slices.SortStableFunc(possible, func(a, b projection.Key) int { return int(a.Table) - int(b.Table) })
	for _, key := range slices.Compact(possible) {
		if !slices.Contains(tables(k.Layout), key.Table) {
			continue
		}
		row, found, err := k.Rows.Row(ctx, id, key)
		if err != nil {
			return Inspection{}, err
		}
		if d, wrong := compareRow(k.Layout, facts, row, found, k.Now()); wrong {
			in.Rows = append(in.Rows, InspectedRow{key, d.Kind, d.Detail})
		} else if found {
			in.Rows = append(in.Rows, InspectedRow{Key: key})
		}
	}
	in.DeadLetters, err = k.DeadLetters.Of(ctx, id)
	slices.SortFunc(in.DeadLetters, store.DeadLetter.Compare)
	return in, err
}
