package cassandra

import (
	"context"
	"fmt"
	"slices"

	"github.com/gocql/gocql"
	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/progress"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// The tables of earlier write formats, which an upgrade drops.
const (
	oldJournal = "journal"             // format 1: a partition for each vessel
	oldOffsets = "dead_letter_offsets" // format 2
	// closedKey replaces the name of the old journal's key, which fails every
	// statement of the projectors that use it.
	closedKey = "uuid_closed_by_upgrade"
)

// upgrade implements [store.Upgrade], from any earlier write format. Each step looks at
// the present schema to see what is left, so a stopped upgrade can be resumed.
type upgrade struct{ migration }

// BeginUpgrade implements [store.Migrator].
func (c *Cluster) BeginUpgrade(ctx context.Context, name string, report progress.Func) (store.Upgrade, error) {
	k, err := c.newMigration(name, report)
	if err != nil {
		return nil, err
	}
	if k.Metadata, err = k.Reload(ctx); err != nil {
		return nil, err
	}
	if err := k.checkAmongWriters(ctx); err != nil {
		return nil, err
	}
	// Cassandra checks its guardrail and the permission before it looks for the table.
	if err := k.define(ctx, `DROP TABLE IF EXISTS ks.no_such_table`); err != nil {
		return nil, err
	}
	if err := k.redefine(ctx, k.additions); err != nil {
		return nil, err
	}
	// This copy shows a damaged row or a guardrail while the old release still works.
	u := upgrade{k}
	return u, u.copyJournal(ctx, "uuid", "checking the journal")
}

// additions creates the tables and columns of the later write formats. Anything else
// that is missing was lost, and is left for CheckSchema to name.
func (k *keyspace) additions(present map[string][]string) (statements []string) {
	if present[oldJournal] != nil {
		statements = renameBucket(present) // the second release may have begun an upgrade
	}
	for _, t := range allTables(k.Indexing) {
		lost := t == journalTable && present[oldJournal] == nil
		if present[t.name] == nil && t.since > k.WriteFormat && !lost {
			statements = append(statements, t.create(0))
		}
	}
	return append(statements, addColumns(k.Indexing, k.WriteFormat, present)...)
}

// addColumns adds the columns of the write formats after from, to the tables that are present.
func addColumns(indexing projection.Indexing, from int, present map[string][]string) (statements []string) {
	for _, t := range allTables(indexing) {
		for _, c := range slices.Concat(t.regular, t.static) {
			if c.since <= from || t.base != nil || present[t.name] == nil || slices.Contains(present[t.name], c.name) {
				continue
			}
			add := fmt.Sprintf(`ALTER TABLE ks.%s ADD %s %s`, t.name, c.name, c.kind)
			if t.static.has(c) {
				add += " STATIC"
			}
			statements = append(statements, add)
		}
	}
	return statements
}

// renameBucket fails every statement of format 2's projectors on the journal.
func renameBucket(present map[string][]string) []string {
	if !slices.Contains(present[journalTable.name], "bucket") {
		return nil
	}
	return []string{`ALTER TABLE ks.vessel_journal RENAME bucket TO ` + journalTable.partition.String()}
}

// ShutOut raises the write format, and leaves it unfinished. That is enough from format 3 on,
// because those projectors check the format at each heartbeat, and until then they write as
// this release does. The keyspace then keeps its id, so watches go on.
func (u upgrade) ShutOut(ctx context.Context) error {
	if u.WriteFormat < changeTable.since {
		if err := u.closeJournal(ctx); err != nil {
			return err
		}
	}
	return u.setFormat(ctx, fmt.Sprintf(`INSERT INTO ks.write_format (singleton, format) VALUES (true, %d)`, store.WriteFormat))
}

// closeJournal at once stops the projectors that keep no change log. Anything that such a
// projector may still write to the vessels' tables is already announced in the journal.
func (u upgrade) closeJournal(ctx context.Context) error {
	err := u.redefine(ctx, func(present map[string][]string) []string {
		// Without this table, a projector of format 2 cannot get past a dead letter.
		statements := append(renameBucket(present), `DROP TABLE IF EXISTS ks.`+oldOffsets)
		if slices.Contains(present[oldJournal], "uuid") {
			statements = append(statements, `ALTER TABLE ks.`+oldJournal+` RENAME uuid TO `+closedKey)
		}
		return statements
	})
	if err != nil {
		return err
	}
	now, err := u.Reload(ctx)
	if err != nil || now.DataCenter == "" { // no projector has ever run
		return err
	}
	// A new id makes even an idle projector start over, and the changed data center then stops it.
	return u.exec(ctx, u.bind(`UPDATE ks.keyspace_record SET id = ?, data_center = ? WHERE singleton = true IF EXISTS`,
		gocql.UUID(uuid.New()), now.DataCenter+laterRelease))
}

func (u upgrade) Convert(ctx context.Context) error {
	if err := u.copyJournal(ctx, closedKey, "copying the journal"); err != nil {
		return err
	}
	stored, done := deadLetters{u.keyspace}, int64(0)
	for page, err := range deadLetterScan.pages(ctx, u.keyspace) {
		if err == nil {
			err = u.execAll(ctx, stored.index(page))
		}
		if err != nil {
			return err
		}
		done += int64(len(page))
		u.progress.Report("indexing dead letters", done, 0)
	}
	return nil
}

func (u upgrade) Finish(ctx context.Context) error {
	if err := u.define(ctx, `DROP TABLE IF EXISTS ks.`+oldJournal); err != nil {
		return err
	}
	// Earlier releases kept no record of the replication, so the present one is taken to be whole.
	r, err := u.loadReplication(ctx)
	if err == nil && r.Whole == nil {
		err = u.RecordWhole(ctx, r.Now)
	}
	if err != nil {
		return err
	}
	return u.setFormat(ctx, setWriteFormat)
}

// setFormat stamps an insert above the previous insert, whose writer's clock may have been ahead.
func (u upgrade) setFormat(ctx context.Context, insert string) error {
	var written int64
	s := u.bind(formatTable.selectBy("WRITETIME(format)", formatTable.partition), true)
	if err := u.get(ctx, s, &written); err != nil {
		return err
	}
	return u.exec(ctx, u.bind(insert+` USING TIMESTAMP ?`, max(written+1, u.cluster.now().UnixMicro())))
}

// copyJournal copies the old journal, if it exists and its key column has that name. It
// keeps every stamp, so that a write which lands late is still outranked.
func (u upgrade) copyJournal(ctx context.Context, key, stage string) error {
	present, err := u.schema(ctx)
	if err != nil || !slices.Contains(present[oldJournal], key) {
		return err
	}
	const atOnce = 4000
	var changes []journalChange
	var done int64
	target, source := journal{u.keyspace}, &table{name: oldJournal, partition: plain(key + " uuid")}
	for j, err := range target.scan(ctx, source, key+", state, stamp, pending") {
		if err != nil {
			return err
		}
		done++
		u.progress.Report(stage, done, 0)
		if j.Stamp != 0 {
			// Format 1 kept no trace of the Created of a deleted vessel.
			j.State.EverCreated = j.State.EverCreated || j.State.Deleted.Set()
			changes = append(changes, stateChange(j.ID, &j.State, j.Stamp))
		}
		for _, a := range j.Pending {
			a.Facts.EverCreated = a.Facts.EverCreated || a.Facts.Deleted.Set()
			changes = append(changes, announcementChange(j.ID, a))
		}
		if len(changes) >= atOnce {
			if err := target.write(ctx, changes); err != nil {
				return err
			}
			changes = nil
		}
	}
	return target.write(ctx, changes)
}
