package cassandra

import (
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Write format 1 had a journal with a partition for each vessel. For as long as
// that table is there, the keyspace is in format 1: dropping it ends the upgrade.
const (
	oldJournal = "journal"
	closedKey  = "uuid_closed_by_upgrade"
)

func (k *keyspace) CheckWriteFormat(ctx context.Context) error {
	if err := k.checkNotNewer(ctx); err != nil {
		return err
	}
	format, name := store.WriteFormat, ""
	err := k.each(ctx, k.bind(`SELECT table_name FROM system_schema.tables WHERE keyspace_name = ? AND table_name = ?`, k.name, oldJournal), []any{&name}, func() { format = 1 })
	if format < store.WriteFormat {
		return fault.Mark(store.ErrNoKeyspace, `keyspace %q has write format %d, and this release needs %d; run "projector migrate"`, k.name, format, store.WriteFormat)
	}
	return err
}

// checkNotNewer leaves a missing table to CheckSchema.
func (k *keyspace) checkNotNewer(ctx context.Context) error {
	var format int
	err := k.each(ctx, k.bind(formatTable.selectBy("format", formatTable.partition), true), []any{&format}, func() {})
	switch {
	case format > store.WriteFormat:
		return fault.Permanent("keyspace %q has write format %d, newer than this release's %d; upgrade vessel-projector", k.name, format, store.WriteFormat)
	case errors.Is(err, store.ErrRejected):
		return nil
	}
	return err
}

// upgrade brings a keyspace of write format 1 to the present one, and reports
// whether it had to. Every step is safe to repeat.
func (k *keyspace) upgrade(ctx context.Context, m Migration) (bool, error) {
	present, err := k.schema(ctx)
	if err != nil || present[oldJournal] == nil {
		return false, err
	}
	var statements []string
	for _, t := range upgradeTables {
		statements = append(statements, t.create(0))
	}
	if err := k.define(ctx, append(statements, recordWriteFormat)...); err != nil {
		return false, err
	}
	if slices.Contains(present[oldJournal], "uuid") {
		// Whatever would stop the copy must show while the old release can still work.
		if err := k.scanOldJournal(ctx, "uuid", m.Progress, "checking the journal", func(uuid.UUID, projection.Journal) error { return nil }); err != nil {
			return false, err
		}
		// This fails the statements of projectors of the old release. Whatever one
		// may still write to the five tables, it has announced in the old journal.
		if err := k.define(ctx, `ALTER TABLE ks.`+oldJournal+` RENAME uuid TO `+closedKey); err != nil {
			return false, err
		}
	}

	// A node that is killed may lose what was copied, and then nothing must be dropped.
	fenced := *k
	fenced.fence = &fence{k.cluster.dialer.losses.Load(), func(error) {}}
	if err := fenced.copyJournal(ctx, m.Progress); err != nil {
		return false, err
	}
	if err := fenced.rejudge(ctx, m); err != nil {
		return false, err
	}
	return true, fenced.define(ctx, `DROP TABLE IF EXISTS ks.`+oldJournal)
}

// rejudge is worth repeating after an upgrade: a projector that is shut out can
// still store dead letters, until it meets its first vessel event.
func (k *keyspace) rejudge(ctx context.Context, m Migration) error {
	stored, done := deadLetters{k}, int64(0)
	err := stored.Scan(ctx, func(page []store.DeadLetter) error {
		done += int64(len(page))
		m.Progress("indexing dead letters", done, 0)
		return k.execAll(ctx, stored.index(page))
	})
	if err != nil {
		return err
	}
	return m.Rejudge(ctx)
}

func (k *keyspace) scanOldJournal(ctx context.Context, key string, progress func(string, int64, int64), stage string, visit func(uuid.UUID, projection.Journal) error) error {
	var done int64
	return journal{k}.scan(ctx, &table{name: oldJournal, partition: plain(key + " uuid")}, key+", state, stamp, pending", func(id uuid.UUID, j projection.Journal) error {
		done++
		progress(stage, done, 0)
		return visit(id, j)
	})
}

// copyJournal keeps every stamp, so that a write which lands late is still outranked.
func (k *keyspace) copyJournal(ctx context.Context, progress func(stage string, done, total int64)) error {
	const atOnce = 4000
	var changes []journalChange
	err := k.scanOldJournal(ctx, closedKey, progress, "copying the journal", func(id uuid.UUID, j projection.Journal) error {
		if j.Stamp != 0 {
			// Format 1 kept no trace of the Created of a deleted vessel.
			j.State.EverCreated = j.State.EverCreated || j.State.Deleted.Set()
			changes = append(changes, stateChange(id, &j.State, j.Stamp))
		}
		for _, e := range j.Pending {
			e.Facts.EverCreated = e.Facts.EverCreated || e.Facts.Deleted.Set()
			changes = append(changes, entryChange(id, e))
		}
		if len(changes) < atOnce {
			return nil
		}
		full := changes
		changes = nil
		return journal{k}.write(ctx, full)
	})
	if err != nil {
		return err
	}
	return journal{k}.write(ctx, changes)
}
