package memory

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// OpenReadable returns the site's keyspace, whatever the name.
func (s *Site) OpenReadable(ctx context.Context, _ string) (*store.Readable, error) {
	return read(ctx, s, func() *store.Readable {
		return &store.Readable{
			Info: s.info, Journal: journal{s}, Rows: rows{s}, Checkpoints: changes{s},
			DeadLetters: deadLetters{s}, Changes: changes{s},
		}
	})
}

// Close does nothing, as there is no connection.
func (*Site) Close() {}

// scan yields what one request returns.
func scan[T any](ctx context.Context, s *Site, answer func() []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		all, err := read(ctx, s, answer)
		if err != nil {
			all = make([]T, 1)
		}
		for _, row := range all {
			if !yield(row, err) {
				return
			}
		}
	}
}

type journal struct{ *Site }

func (s journal) Read(ctx context.Context, ids []uuid.UUID) (map[uuid.UUID]projection.Journal, error) {
	return read(ctx, s.Site, func() map[uuid.UUID]projection.Journal {
		found := map[uuid.UUID]projection.Journal{}
		for _, id := range ids {
			found[id] = projection.Journal{State: s.facts[id]}
		}
		return found
	})
}

func (s journal) Scan(ctx context.Context) iter.Seq2[store.JournalRow, error] {
	return scan(ctx, s.Site, func() (all []store.JournalRow) {
		for id, facts := range s.facts {
			all = append(all, store.JournalRow{ID: id, Journal: projection.Journal{State: facts}})
		}
		return all
	})
}

type rows struct{ *Site }

func (s rows) Vessels(ctx context.Context, ids []uuid.UUID) (map[uuid.UUID]projection.Vessel, error) {
	return read(ctx, s.Site, func() map[uuid.UUID]projection.Vessel {
		found := map[uuid.UUID]projection.Vessel{}
		for _, id := range ids {
			if v, exists := s.fleet.Get(id); exists {
				found[id] = v
			}
		}
		return found
	})
}

func (s rows) Select(
	ctx context.Context, sel projection.Selection, after *projection.Position, limit int,
) (projection.Chunk, error) {
	return read(ctx, s.Site, func() projection.Chunk { return s.fleet.Select(sel, after, limit, time.Now()) })
}

// Scan yields each vessel once, because readers scan only the table of Q2.
func (s rows) Scan(ctx context.Context, _ projection.Table) iter.Seq2[[]store.Row, error] {
	return scan(ctx, s.Site, func() (pages [][]store.Row) {
		for v := range s.fleet.All() {
			pages = append(pages, []store.Row{{Vessel: v}})
		}
		return pages
	})
}

// changes is the checkpoints and the change log.
type changes struct{ *Site }

func (s changes) Load(ctx context.Context, topic string) (map[int]store.Checkpoint, error) {
	head, err := s.Head(ctx, topic, store.Head{})
	return head.Checkpoints, err
}

// Head makes up a heartbeat unless the site is paused, so that no goroutine has to write heartbeats.
func (s changes) Head(ctx context.Context, _ string, _ store.Head) (store.Head, error) {
	return read(ctx, s.Site, func() store.Head {
		at := cmp.Or(s.pausedAt, time.Now())
		c := store.Checkpoint{SeenAt: at, CurrentAt: at, Recorded: s.recorded}
		c.Next = int64(s.projected)
		return store.Head{Keyspace: s.info.ID, Now: time.Now(), Checkpoints: map[int]store.Checkpoint{0: c}}
	})
}

func (s changes) Entries(ctx context.Context, _ store.Series, after, upTo int64) ([]store.Entry, error) {
	return read(ctx, s.Site, func() []store.Entry {
		entry := store.Entry{From: after, To: upTo}
		for _, r := range s.records[after:upTo] {
			entry.Changes = append(entry.Changes, r.changes...)
		}
		return []store.Entry{entry}
	})
}

type deadLetters struct{ *Site }

// all returns every dead letter. The caller must hold the lock.
func (s deadLetters) all() (found []store.DeadLetter) {
	for _, r := range s.records[:s.projected] {
		if r.Refusal != "" {
			found = append(found, store.DeadLetter{Record: r.Record, Reason: r.Refusal, Subject: r.Event.Subject})
		}
	}
	return found
}

func (s deadLetters) Get(ctx context.Context, ids []store.RecordID) ([]store.DeadLetter, error) {
	all, err := read(ctx, s.Site, s.all)
	return slices.DeleteFunc(all, func(d store.DeadLetter) bool { return !slices.Contains(ids, d.ID()) }), err
}

func (s deadLetters) Of(ctx context.Context, vessel uuid.UUID) ([]store.DeadLetter, error) {
	all, err := read(ctx, s.Site, s.all)
	return slices.DeleteFunc(all, func(d store.DeadLetter) bool { return d.Subject != vessel }), err
}

func (s deadLetters) Scan(ctx context.Context) iter.Seq2[store.DeadLetter, error] {
	return scan(ctx, s.Site, s.all)
}
