package verify

import (
	"cmp"
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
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

// Inspect reads a vessel's journal row, its dead letters, and every row that its
// facts or its other rows point to. Only a full verification finds a stray row elsewhere.
func Inspect(ctx context.Context, k *store.Keyspace, id uuid.UUID) (Inspection, error) {
	journals, err := k.Journal.Read(ctx, []uuid.UUID{id})
	if err != nil {
		return Inspection{}, err
	}
	in := Inspection{Journal: journals[id]}
	facts := in.Journal.Merged()
	everyTable := projection.Layout{Indexing: projection.Tables}
	// A deletion erases the Created, so these keys are read whether or not there is a Created.
	keys := []projection.Key{{Table: projection.ByUUID}, {Table: projection.Vessels, Scope: events.PublicScope}}
	for _, scope := range facts.Audience.Scopes() {
		keys = append(keys, projection.Key{Table: projection.Vessels, Scope: scope})
	}
	keys = append(keys, everyTable.Possible(facts)...)
	for seen := map[projection.Key]bool{}; len(keys) > 0; keys = keys[1:] {
		key := keys[0]
		if seen[key] || !slices.Contains(tables(k.Layout), key.Table) {
			continue
		}
		seen[key] = true
		row, found, err := k.Rows.Row(ctx, id, key)
		if err != nil {
			return Inspection{}, err
		}
		if d, wrong := compareRow(k.Layout, facts, row, found, k.Now()); wrong {
			in.Rows = append(in.Rows, InspectedRow{key, d.Kind, d.Detail})
		} else if found {
			in.Rows = append(in.Rows, InspectedRow{Key: key})
		}
		// The columns of a stray row give the keys of its siblings in the other tables.
		if v := row.Vessel; v.Category != "" && v.CreationCenter != "" {
			for _, v.Visibility = range []events.Visibility{events.AllCenters, events.CreationCenterOnly} {
				keys = append(keys, everyTable.Keys(v)...)
			}
		}
	}
	slices.SortStableFunc(in.Rows, func(a, b InspectedRow) int { return cmp.Compare(a.Key.Table, b.Key.Table) })
	in.DeadLetters, err = k.DeadLetters.Of(ctx, id)
	slices.SortFunc(in.DeadLetters, store.DeadLetter.Compare)
	return in, err
}
