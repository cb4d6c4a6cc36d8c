package cassandra

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gocql/gocql"
	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

var (
	// The columns are named, since the driver would misread SELECT * once the table gained one.
	selectMetadata = metadataTable.selectBy(metadataTable.regular.String()+", WRITETIME(readers_keyspace), toTimestamp(now())",
		metadataTable.partition)
	// SELECT JSON works in every write format, although their columns differ.
	selectFormat = formatTable.selectBy("JSON *", formatTable.partition)
)

// laterRelease follows the name of the writers' data center in keyspace_record.
// Projectors of earlier releases then take it for another data center, and refuse to run.
// Nothing else stops projectors of write format 1. Readers do not look at the name.
const laterRelease = " (by a later release)"

// Reload returns format 0 for a keyspace that has no metadata yet.
func (k *keyspace) Reload(ctx context.Context) (store.Metadata, error) {
	m, _, err := k.reload(ctx)
	return m, err
}

// slowestSwitch stands in for the time that a switch's write took, if the switch has not recorded that.
const slowestSwitch = 5 * time.Second

// reload also returns the replicas, whatever else fails. With [store.ErrUnfilled]
// it returns the metadata that it found.
func (k *keyspace) reload(ctx context.Context) (store.Metadata, store.Replicas, error) {
	var row formatRow
	var replication store.Replication
	var others errgroup.Group
	others.Go(func() error { return k.readFormatRow(ctx, &row) })
	others.Go(func() (err error) {
		replication, err = k.loadReplication(ctx)
		return err
	})
	m, err := k.readMetadata(ctx)
	if err := cmp.Or(err, others.Wait()); err != nil {
		return m, replication.Now, err
	}
	m.WriteFormat = max(1, row.Format)
	if row.Format == store.WriteFormat && row.Finished < row.Format {
		m.WriteFormat-- // an upgrade has added every column, and has more to do
	}
	m.EarlierTopic = row.EarlierTopic
	if row.SwitchedAt == m.SwitchedAt.UnixMicro() {
		m.SwitchedFrom, m.SwitchSeenAt = row.SwitchedFrom, time.UnixMicro(row.SwitchSeenAt)
	} else if !m.SwitchedAt.IsZero() {
		m.SwitchSeenAt = m.SwitchedAt.Add(slowestSwitch)
	}
	if row.TTLBefore != 0 {
		m.RaisedTTL = store.RaisedTTL{Before: time.Duration(row.TTLBefore) * time.Second, At: time.UnixMilli(row.TTLRaisedAt)}
		m.DeparturesFrom = m.RaisedTTL.DeparturesFrom(m.DepartureTTL, k.cluster.now())
	}
	return m, replication.Now, k.checkReplication(ctx, replication, m.DataCenter)
}

func (k *keyspace) readMetadata(ctx context.Context) (m store.Metadata, err error) {
	var ttl int
	var switchedAt int64
	var now time.Time
	sent := time.Now()
	err = k.each(ctx, k.bind(selectMetadata, true), []any{
		&m.Format, (*gocql.UUID)(&m.ID), &m.Indexing, &ttl, &m.Topic, &m.DataCenter, &m.Readers, &m.CopyingFrom,
		&switchedAt, &now,
	}, func() { k.cluster.setClock(sent, now) })
	m.DepartureTTL = time.Duration(ttl) * time.Second
	m.DataCenter = strings.TrimSuffix(m.DataCenter, laterRelease)
	if switchedAt != 0 {
		m.SwitchedAt = time.UnixMicro(switchedAt)
	}
	switch {
	case errors.Is(err, errNoColumn):
		return m, fmt.Errorf("table %s.keyspace_record is damaged, or of a later release: %w", k.name, err)
	case errors.Is(err, errNoTable):
		return m, fault.Errorf(store.ErrNoKeyspace, `keyspace %q does not exist or is not migrated; run "projector migrate"`,
			k.name)
	case m.Format > store.ReadFormat:
		return m, fault.Permanent("keyspace %q has read format %d, newer than this release's %d; upgrade vessel-projector",
			k.name, m.Format, store.ReadFormat)
	case m.Format > 0 && !m.Indexing.Valid():
		return m, fault.Permanent("table %s.keyspace_record is damaged: %q is no indexing mode", k.name, m.Indexing)
	}
	return m, err
}

// formatRow is the row of table write_format.
type formatRow struct {
	Format      int   `json:"format"`
	Finished    int   `json:"finished"`      // equal to Format, unless an upgrade is under way
	TTLBefore   int   `json:"ttl_before"`    // in seconds
	TTLRaisedAt int64 `json:"ttl_raised_at"` // in Unix milliseconds

	EarlierTopic bool   `json:"earlier_topic"`
	SwitchedFrom string `json:"switched_from"`
	SwitchedAt   int64  `json:"switched_at"`    // the write time of the pointer that SwitchedFrom is about
	SwitchSeenAt int64  `json:"switch_seen_at"` // when that pointer had been read back, in Unix microseconds
}

// readFormatRow leaves the row empty in write format 1, which has no such table.
func (k *keyspace) readFormatRow(ctx context.Context, row *formatRow) error {
	text := "{}"
	err := k.get(ctx, k.bind(selectFormat, true), &text)
	if err != nil && !errors.Is(err, errNoTable) {
		return err
	}
	return json.Unmarshal([]byte(text), row)
}

// set uses a lightweight transaction, so that no operator's clock decides
// which of two changes is the later.
func (k *keyspace) set(ctx context.Context, column string, value any) error {
	return k.exec(ctx, k.bind(`UPDATE ks.keyspace_record SET `+column+` = ? WHERE singleton = true IF EXISTS`, value))
}

func (k *keyspace) SetCopyingFrom(ctx context.Context, source string) error {
	return k.set(ctx, "copying_from", source)
}

func (k *keyspace) MoveReaders(ctx context.Context, from, to string) (string, error) {
	if before, err := k.readMetadata(ctx); err != nil || cmp.Or(before.Readers, k.name) != from {
		return cmp.Or(before.Readers, k.name), err
	}
	// Readers of the keyspace itself have no pointer or, after a switch back, an empty one.
	condition := statement{cql: ` IN (null, '')`}
	if from != k.name {
		condition = statement{` = ?`, []any{from}}
	}
	if to == k.name {
		to = ""
	}
	move := k.bind(`UPDATE ks.keyspace_record SET readers_keyspace = ? WHERE singleton = true IF readers_keyspace`, to)
	if err := k.exec(ctx, move.and(condition.cql, condition.args...)); err != nil {
		return "", err
	}
	// A resent request reports "not applied" even if the first one was, so read the result instead.
	now, err := k.readMetadata(ctx)
	if at := now.SwitchedAt.UnixMicro(); err == nil && now.Readers == to && k.WriteFormat >= 4 {
		err = k.exec(ctx, k.bind(`UPDATE ks.write_format USING TIMESTAMP ? SET switched_from = ?, switched_at = ?, `+
			`switch_seen_at = ? WHERE singleton = true`, at, from, at, k.cluster.now().UnixMicro()))
	}
	return cmp.Or(now.Readers, k.name), err
}

func (k *keyspace) SetDepartureTTL(ctx context.Context, ttl time.Duration) error {
	seconds := int(ttl.Seconds())
	alter := fmt.Sprintf(`ALTER TABLE ks.%s WITH default_time_to_live = %d`, projection.ByDeparturePort, seconds)
	if err := k.define(ctx, alter); err != nil {
		return err
	}
	return k.set(ctx, "departure_ttl", seconds)
}

func (k *keyspace) SetEarlierTopic(ctx context.Context) error {
	return k.exec(ctx, k.bind(`UPDATE ks.write_format SET earlier_topic = true WHERE singleton = true IF EXISTS`))
}

func (k *keyspace) SetRaisedTTL(ctx context.Context, raised store.RaisedTTL) error {
	return k.exec(ctx, k.bind(`UPDATE ks.write_format SET ttl_before = ?, ttl_raised_at = ? WHERE singleton = true IF EXISTS`,
		int(raised.Before.Seconds()), max(0, raised.At.UnixMilli())))
}

func (k *keyspace) Claim(ctx context.Context, topic string) (string, error) {
	dataCenter, err := k.local(ctx, "data_center")
	if err != nil || k.Topic != "" {
		return dataCenter, err
	}
	const claim = `UPDATE ks.keyspace_record SET topic = ?, data_center = ? WHERE singleton = true IF topic = null AND id = ?`
	return dataCenter, k.exec(ctx, k.bind(claim, topic, dataCenter+laterRelease, gocql.UUID(k.ID)))
}

// schema returns the columns that each table and view has, and the indexes.
func (k *keyspace) schema(ctx context.Context) (map[string][]string, error) {
	present := map[string][]string{}
	var name, column string
	add := func() { present[name] = append(present[name], column) }
	const selectColumns = `SELECT table_name, column_name FROM system_schema.columns WHERE keyspace_name = ?`
	err := k.each(ctx, k.bind(selectColumns, k.name), []any{&name, &column}, add)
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
	return fault.Errorf(store.ErrRejected, `keyspace %q has lost %s; "projector rebuild" it as a new keyspace, `+
		`or restore that from "projector schema" and replay in place`, k.name, strings.Join(missing, ", "))
}

// Truncate empties the checkpoints first, so that a later run starts from nothing.
func (k *keyspace) Truncate(ctx context.Context) error {
	if err := k.set(ctx, "id", gocql.UUID(uuid.New())); err != nil {
		return err
	}
	present, err := k.schema(ctx)
	tables := []*table{
		checkpointTable, changeTable, journalTable, deadLetterTable, subjectTable, offsetTable,
		{name: oldJournal}, {name: oldOffsets},
	}
	for _, t := range append(tables, vesselTables[k.Indexing]...) {
		if err == nil && t.base == nil && present[t.name] != nil {
			err = k.exec(ctx, k.bind(`TRUNCATE ks.`+t.name))
		}
	}
	if err != nil {
		return err
	}
	return k.set(ctx, "id", gocql.UUID(uuid.New()))
}
