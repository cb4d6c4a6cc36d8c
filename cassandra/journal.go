package cassandra

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"sync"

	"github.com/gocql/gocql"
	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// journal implements [store.Journal].
type journal struct{ *keyspace }

const (
	recordEntry = `UPDATE ks.vessel_journal USING TIMESTAMP ? SET pending[?] = ? WHERE bucket = ? AND uuid = ?`
	// Setting a map deletes just below the statement's timestamp, so this goes at the stamp plus one.
	settleState = `UPDATE ks.vessel_journal USING TIMESTAMP ? SET state = ?, stamp = ?, pending = null WHERE bucket = ? AND uuid = ?`
)

// journalChange ends a statement by binding the row's key.
func journalChange(a *args, cql string, id uuid.UUID, factBytes int) change {
	bucket := store.Bucket(id)
	a.int(bucket)
	bindBytes(a, id[:])
	return change{statement{cql, a.take()}, partition{table: journalTable, number: bucket}, rowBytes + 2*len(id) + 3*cellBytes + factBytes}
}

func entryChange(a *args, cql string, id uuid.UUID, e projection.Entry) change {
	a.bigint(e.ID.Stamp)
	bindBytes(a, binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(make([]byte, 0, 16), uint64(e.ID.Stamp)), e.ID.Token))
	return journalChange(a, cql, id, bindBytes(a, e.Facts.Encode()))
}

func stateChange(a *args, cql string, id uuid.UUID, state projection.Facts, stamp int64) change {
	a.bigint(stamp + 1)
	size := bindBytes(a, state.Encode())
	a.bigint(stamp)
	return journalChange(a, cql, id, size)
}

func (k journal) Record(ctx context.Context, writes []*projection.Write) error {
	a, cql, changes := new(args), k.cql(recordEntry), make([]change, len(writes))
	for i, w := range writes {
		changes[i] = entryChange(a, cql, w.Vessel, w.Entry())
	}
	return k.writeUnlogged(ctx, changes)
}

func (k journal) Settle(ctx context.Context, plans []projection.Plan) error {
	a, cql, changes := new(args), k.cql(settleState), make([]change, len(plans))
	for i := range plans {
		changes[i] = stateChange(a, cql, plans[i].ID, plans[i].State, plans[i].Stamp)
	}
	return k.writeUnlogged(ctx, changes)
}

const journalColumns = "uuid, state, stamp, pending"

type journalRow struct {
	id      gocql.UUID
	state   string
	stamp   int64
	pending map[string]string
}

func (r *journalRow) targets() []any { return []any{&r.id, &r.state, &r.stamp, &r.pending} }

func (r *journalRow) decode() (projection.Journal, error) {
	state, err := projection.DecodeFacts(r.state)
	j := projection.Journal{State: state, Stamp: r.stamp}
	for key, value := range r.pending {
		facts, bad := projection.DecodeFacts(value)
		if len(key) != 16 || bad != nil {
			err = errors.New("a pending entry is damaged")
			break
		}
		id := projection.EntryID{Stamp: int64(binary.BigEndian.Uint64([]byte(key))), Token: binary.BigEndian.Uint64([]byte(key[8:]))}
		j.Pending = append(j.Pending, projection.Entry{ID: id, Facts: facts})
	}
	if err != nil {
		return j, fault.Permanent(`the journal row of vessel %s (in bucket %d, if the table has those): %v; delete that row, then have "projector verify" repair it`,
			r.id, store.Bucket(uuid.UUID(r.id)), err)
	}
	return j, nil
}

func (k journal) Read(ctx context.Context, ids []uuid.UUID) (map[uuid.UUID]projection.Journal, error) {
	var buckets [store.Buckets][]gocql.UUID
	for _, id := range ids {
		buckets[store.Bucket(id)] = append(buckets[store.Bucket(id)], gocql.UUID(id))
	}
	cql := k.cql(`SELECT ` + journalColumns + ` FROM ks.vessel_journal WHERE bucket = ? AND uuid IN ?`)
	var statements []statement
	for bucket, ids := range buckets {
		for some := range slices.Chunk(ids, store.MaxKeys) {
			statements = append(statements, statement{cql, []any{bucket, some}})
		}
	}
	var mu sync.Mutex
	journals := make(map[uuid.UUID]projection.Journal, len(ids))
	return journals, concurrently(ctx, k.requester, statements, func(ctx context.Context, s *statement) error {
		var row journalRow
		var damaged error
		err := k.each(ctx, *s, row.targets(), func() {
			j, err := row.decode()
			mu.Lock()
			defer mu.Unlock()
			journals[uuid.UUID(row.id)], damaged = j, errors.Join(damaged, err)
		})
		return errors.Join(err, damaged)
	})
}

func (k journal) Scan(ctx context.Context, visit func(uuid.UUID, projection.Journal) error) error {
	return k.scan(ctx, journalTable, journalColumns, visit)
}

func (k journal) scan(ctx context.Context, t *table, selected string, visit func(uuid.UUID, projection.Journal) error) error {
	var row journalRow
	s := tableScan[journalRow]{
		table: t, selected: selected, targets: row.targets(), row: func() journalRow { return row },
		position: func(r journalRow) projection.Position { return projection.Position{UUID: uuid.UUID(r.id)} },
	}
	return s.run(ctx, k.keyspace, func(rows []journalRow) error {
		for _, r := range rows {
			j, err := r.decode()
			if err == nil {
				err = visit(uuid.UUID(r.id), j)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
