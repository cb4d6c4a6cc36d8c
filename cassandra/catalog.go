package cassandra

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gocql/gocql"
	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Columns go by name, as the driver decodes by those that a statement had when prepared.
var selectRecord = recordTable.selectBy(recordTable.regular.String()+", toTimestamp(now())", recordTable.partition)

// Reload gives a keyspace that has no record yet the format 0.
func (k *keyspace) Reload(ctx context.Context) (r store.Metadata, err error) {
	var ttl int
	var now time.Time
	sent := time.Now()
	targets := []any{&r.Format, (*gocql.UUID)(&r.ID), &r.Indexing, &ttl, &r.Topic, &r.DataCenter, &r.Readers, &r.CopyingFrom, &now}
	err = k.each(ctx, k.bind(selectRecord, true), targets, func() { k.cluster.setClock(sent, now) })
	r.DepartureTTL = time.Duration(ttl) * time.Second
	switch {
	case errors.Is(err, store.ErrRejected) && strings.Contains(err.Error(), "Undefined column"):
		return r, fmt.Errorf("the record of keyspace %q is damaged, or of a later release: %w", k.name, err)
	case errors.Is(err, store.ErrRejected):
		return r, fault.Mark(store.ErrNoKeyspace, `keyspace %q does not exist or is not migrated; run "projector migrate"`, k.name)
	case r.Format > store.ReadFormat:
		return r, fault.Permanent("keyspace %q has format %d, newer than this release's %d; upgrade vessel-projector", k.name, r.Format, store.ReadFormat)
	case r.Format > 0 && vesselTables[r.Indexing] == nil:
		return r, fault.Permanent("the record of keyspace %q is damaged: %q is no indexing mode", k.name, r.Indexing)
	case err != nil:
		return r, err
	}
	err = k.each(ctx, k.bind(formatTable.selectBy("format", formatTable.partition), true), []any{&r.WriteFormat}, func() {})
	if errors.Is(err, store.ErrRejected) { // format 1 has no such table
		r.WriteFormat, err = 1, nil
	}
	return r, err
}

// set uses a lightweight transaction, so that no operator's clock decides
// which of two changes is the later.
func (k *keyspace) set(ctx context.Context, column string, value any) error {
	return k.exec(ctx, k.bind(`UPDATE ks.keyspace_record SET `+column+` = ? WHERE singleton = true IF EXISTS`, value))
}

func (k *keyspace) SetCopyingFrom(ctx context.Context, source string) error {
	return k.set(ctx, "copying_from", source)
}

func (k *keyspace) Claim(ctx context.Context, topic string) (string, error) {
	dataCenter, err := k.local(ctx, "data_center")
	if err != nil || k.Topic != "" {
		return dataCenter, err
	}
	return dataCenter, k.exec(ctx, k.bind(`UPDATE ks.keyspace_record SET topic = ?, data_center = ? WHERE singleton = true IF topic = null AND id = ?`,
		topic, dataCenter, gocql.UUID(k.ID)))
}

// schema returns the columns that each table and view has, and the indexes.
func (k *keyspace) schema(ctx context.Context) (map[string][]string, error) {
	present := map[string][]string{}
	var name, column string
	add := func() { present[name] = append(present[name], column) }
	err := k.each(ctx, k.bind(`SELECT table_name, column_name FROM system_schema.columns WHERE keyspace_name = ?`, k.name), []any{&name, &column}, add)
	if err == nil && k.KeptBy(projection.ByName) == projection.Cassandra {
		err = k.each(ctx, k.bind(`SELECT index_name FROM system_schema.indexes WHERE keyspace_name = ?`, k.name), []any{&name}, add)
	}
	return present, err
}

func (k *keyspace) CheckSchema(ctx context.Context) error {
	present, err := k.schema(ctx)
	var missing []string
	for _, t := range allTables(k.Indexing) {
		if present[t.name] == nil {
			missing = append(missing, t.name)
			continue
		}
		for _, c := range slices.Concat(t.columns(), t.static) {
			if !slices.Contains(present[t.name], c.name) {
				missing = append(missing, "column "+t.name+"."+c.name)
			}
		}
	}
	if err != nil || len(missing) == 0 {
		return err
	}
	return fault.Mark(store.ErrRejected, `keyspace %q has lost %s; "projector rebuild" it as a new keyspace, `+
		`or restore that from "projector schema" and replay in place`, k.name, strings.Join(missing, ", "))
}

// Truncate takes the checkpoints first, so that a later run starts from nothing.
func (k *keyspace) Truncate(ctx context.Context) error {
	if err := k.set(ctx, "id", gocql.UUID(uuid.New())); err != nil {
		return err
	}
	present, err := k.schema(ctx)
	for _, t := range slices.Concat([]*table{checkpointTable, changeTable, journalTable, {name: oldJournal}, deadLetterTable, subjectTable, offsetTable}, vesselTables[k.Indexing]) {
		if err == nil && t.base == nil && present[t.name] != nil {
			err = k.exec(ctx, k.bind(`TRUNCATE ks.`+t.name))
		}
	}
	if err != nil {
		return err
	}
	return k.set(ctx, "id", gocql.UUID(uuid.New()))
}
