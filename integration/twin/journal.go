package twin

import (
	"context"
	"iter"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// journal implements store.Journal.
type journal struct{ *keyspace }

func (k journal) Announce(ctx context.Context, writes []*projection.Write) error {
	sent := make([]projection.Write, len(writes)) // the writer goes on changing its own
	for i, w := range writes {
		sent[i] = *w
	}
	return write(ctx, k.keyspace, "Journal.Announce", sent, func(t *tables, w projection.Write) {
		j, e := t.journal[w.Vessel], w.Announcement()
		if e.ID.Stamp > j.Stamp && !slices.Contains(j.Pending, e) {
			j.Pending = append(slices.Clip(j.Pending), e)
			t.journal[w.Vessel] = j
		}
	})
}

func (k journal) Settle(ctx context.Context, plans []projection.Plan) error {
	return write(ctx, k.keyspace, "Journal.Settle", plans, func(t *tables, p projection.Plan) {
		j := t.journal[p.ID]
		if p.Stamp > j.Stamp {
			j.State, j.Stamp = p.State, p.Stamp
		}
		j.Pending = slices.DeleteFunc(slices.Clone(j.Pending), func(e projection.Announcement) bool { return e.ID.Stamp <= p.Stamp })
		t.journal[p.ID] = j
	})
}

func (k journal) Read(ctx context.Context, ids []uuid.UUID) (map[uuid.UUID]projection.Journal, error) {
	found := map[uuid.UUID]projection.Journal{}
	return found, k.read(ctx, "Journal.Read", func(t *tables) {
		for _, id := range ids {
			if j, ok := t.journal[id]; ok {
				found[id] = j
			}
		}
	})
}

func (k journal) Count(ctx context.Context, bucket int) (rows, vessels int, err error) {
	err = k.read(ctx, "Journal.Count", func(t *tables) {
		for id, j := range t.journal {
			if store.Bucket(id) != bucket {
				continue
			}
			rows++
			if j.State.Exists() {
				vessels++
			}
		}
	})
	return rows, vessels, err
}

func (k journal) Scan(ctx context.Context) iter.Seq2[store.JournalRow, error] {
	return scan(ctx, k.keyspace, "Journal.Scan", func(t *tables) (all []store.JournalRow) {
		for _, id := range slices.SortedFunc(maps.Keys(t.journal), projection.CompareUUIDs) {
			all = append(all, store.JournalRow{ID: id, Journal: t.journal[id]})
		}
		return all
	})
}
