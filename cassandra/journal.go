package cassandra

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/gocql/gocql"
	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/projection"
)

// journal implements [store.Journal].
type journal struct{ *keyspace }

// journalBatch is how many vessels share a write. Above ten partitions, stock
// Cassandra logs a warning for each unlogged batch.
const journalBatch = 10

func (k journal) Record(ctx context.Context, writes []*projection.Write) error {
	cql := k.cql(`UPDATE ks.journal USING TIMESTAMP ? SET pending[?] = ? WHERE uuid = ?`)
	var statements []statement
	for _, w := range writes {
		e := w.Entry()
		id := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(make([]byte, 0, 16), uint64(e.ID.Stamp)), e.ID.Token)
		statements = append(statements, statement{cql, []any{e.ID.Stamp, id, e.Facts.Encode(), gocql.UUID(w.Vessel)}})
	}
	return k.write(ctx, statements, journalBatch)
}

// Settle sends each vessel's two statements together, which makes them one mutation.
func (k journal) Settle(ctx context.Context, plans []projection.Plan) error {
	storeState := k.cql(`UPDATE ks.journal USING TIMESTAMP ? SET state = ?, stamp = ? WHERE uuid = ?`)
	// SET pending = null would delete below the stamp, and leave my own entry.
	clearPending := k.cql(`DELETE pending FROM ks.journal USING TIMESTAMP ? WHERE uuid = ?`)
	var statements []statement
	for _, p := range plans {
		statements = append(statements,
			statement{storeState, []any{p.Stamp, p.State.Encode(), p.Stamp, gocql.UUID(p.ID)}},
			statement{clearPending, []any{p.Stamp, gocql.UUID(p.ID)}})
	}
	return k.write(ctx, statements, 2*journalBatch)
}

func (k journal) write(ctx context.Context, statements []statement, atOnce int) error {
	for some := range slices.Chunk(statements, atOnce) {
		if err := k.batch(ctx, gocql.UnloggedBatch, some); err != nil {
			return err
		}
	}
	return nil
}

type journalRow struct {
	id      gocql.UUID
	state   string
	stamp   int64
	pending map[string]string
}

func (r *journalRow) targets() []any { return []any{&r.id, &r.state, &r.stamp, &r.pending} }

func decodeJournals(rows []journalRow, visit func(uuid.UUID, projection.Journal) error) error {
	for _, r := range rows {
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
			return fault.Permanent(`the journal row of vessel %s: %v; delete that row, then have "projector verify" repair it`, r.id, err)
		}
		if err := visit(uuid.UUID(r.id), j); err != nil {
			return err
		}
	}
	return nil
}

var selectJournals = "SELECT " + journalTable.columns().String() + " FROM ks.journal WHERE uuid IN ?"

func (k journal) Read(ctx context.Context, ids []uuid.UUID) (map[uuid.UUID]projection.Journal, error) {
	var row journalRow
	rows := make([]journalRow, 0, len(ids))
	if err := k.each(ctx, k.bind(selectJournals, driverIDs(ids)), row.targets(), func() { rows = append(rows, row) }); err != nil {
		return nil, err
	}
	journals := make(map[uuid.UUID]projection.Journal, len(rows))
	return journals, decodeJournals(rows, func(id uuid.UUID, j projection.Journal) error {
		journals[id] = j
		return nil
	})
}

func (k journal) Scan(ctx context.Context, visit func(uuid.UUID, projection.Journal) error) error {
	var row journalRow
	s := tableScan[journalRow]{table: journalTable, targets: row.targets(), row: func() journalRow { return row }}
	return s.run(ctx, k.keyspace, func(rows []journalRow) error { return decodeJournals(rows, visit) })
}

func driverIDs(ids []uuid.UUID) []gocql.UUID {
	converted := make([]gocql.UUID, len(ids))
	for i, id := range ids {
		converted[i] = gocql.UUID(id)
	}
	return converted
}
