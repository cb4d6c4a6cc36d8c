package twin

import (
	"context"
	"iter"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/store"
)

// deadLetters implements [store.DeadLetters].
type deadLetters struct{ *keyspace }

func (k deadLetters) Store(ctx context.Context, all []store.DeadLetter) error {
	return write(ctx, k.keyspace, "DeadLetters.Store", all, func(t *tables, d store.DeadLetter) {
		if t.deadLetters[d.ID()].Purged() {
			return
		}
		d.Dismissed = d.Dismissed || t.deadLetters[d.ID()].Dismissed
		t.deadLetters[d.ID()] = d
	})
}

func (k deadLetters) Dismiss(ctx context.Context, ids []store.RecordID) error {
	return write(ctx, k.keyspace, "DeadLetters.Dismiss", ids, func(t *tables, id store.RecordID) {
		if d, ok := t.deadLetters[id]; ok {
			d.Dismissed = true
			t.deadLetters[id] = d
		}
	})
}

func (k deadLetters) Remove(ctx context.Context, ids []store.RecordID) error {
	return write(ctx, k.keyspace, "DeadLetters.Remove", ids, func(t *tables, id store.RecordID) {
		if !t.deadLetters[id].Purged() {
			delete(t.deadLetters, id)
		}
	})
}

func (k deadLetters) where(ctx context.Context, keep func(store.DeadLetter) bool) (found []store.DeadLetter, err error) {
	err = k.read(ctx, "DeadLetters.Read", func(t *tables) {
		for _, d := range t.deadLetters {
			if keep(d) {
				found = append(found, d)
			}
		}
	})
	slices.SortFunc(found, store.DeadLetter.Compare)
	return found, err
}

func (k deadLetters) Get(ctx context.Context, ids []store.RecordID) ([]store.DeadLetter, error) {
	return k.where(ctx, func(d store.DeadLetter) bool { return slices.Contains(ids, d.ID()) })
}

func (k deadLetters) Of(ctx context.Context, vessel uuid.UUID) ([]store.DeadLetter, error) {
	return k.where(ctx, func(d store.DeadLetter) bool { return d.Subject == vessel && vessel != uuid.Nil })
}

func (k deadLetters) CountOpen(ctx context.Context) (int, error) {
	open, err := k.where(ctx, func(d store.DeadLetter) bool { return !d.Dismissed })
	return len(open), err
}

func (k deadLetters) Scan(ctx context.Context) iter.Seq2[store.DeadLetter, error] {
	return scan(ctx, k.keyspace, "DeadLetters.Read", func(t *tables) []store.DeadLetter {
		return slices.SortedFunc(maps.Values(t.deadLetters), store.DeadLetter.Compare)
	})
}
