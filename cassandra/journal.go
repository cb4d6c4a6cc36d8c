package cassandra

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/gocql/gocql"
	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/projection"
)

const journalColumns = `uuid, state, stamp, pending`

type journalRow struct {
	id      gocql.UUID
	state   string
	stamp   int64
	pending map[string]string
}

var scanJournal rowFunc[journalRow] = func(iter *gocql.Iter, more ...any) (r journalRow, ok bool) {
	ok = iter.Scan(append([]any{&r.id, &r.state, &r.stamp, &r.pending}, more...)...)
	return r, ok
}

func encodeEntryID(id projection.EntryID) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(make([]byte, 0, 16), uint64(id.Stamp)), id.Token)
}

func (r journalRow) decode() (projection.Journal, error) {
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
		return j, denied(`the journal row of vessel %s: %v; delete that row, then run "projector verify --repair"`, r.id, err)
	}
	return j, nil
}

// Journals reads the journal rows of a few vessels. A vessel with no row is
// left out, which a lookup reads as the empty journal.
func (k *Keyspace) Journals(ctx context.Context, ids ...uuid.UUID) (map[uuid.UUID]projection.Journal, error) {
	rows, err := fetch(ctx, k.requester, k.bind(`SELECT `+journalColumns+` FROM ks.journal WHERE uuid IN ?`, driverIDs(ids)), scanJournal.alone)
	if err != nil {
		return nil, fmt.Errorf("reading the journal: %w", err)
	}
	journals := make(map[uuid.UUID]projection.Journal, len(rows))
	for _, row := range rows {
		if journals[uuid.UUID(row.id)], err = row.decode(); err != nil {
			return nil, err
		}
	}
	return journals, nil
}

// ScanJournal visits every vessel's journal row, in token order.
func (k *Keyspace) ScanJournal(ctx context.Context, visit func(uuid.UUID, projection.Journal) error) error {
	s := tableScan[journalRow]{table: "journal", columns: journalColumns, partition: []string{"uuid"}, page: PageRows, read: scanJournal}
	return s.run(ctx, k, func(rows []journalRow) error {
		for _, row := range rows {
			j, err := row.decode()
			if err == nil {
				err = visit(uuid.UUID(row.id), j)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func driverIDs(ids []uuid.UUID) []gocql.UUID {
	converted := make([]gocql.UUID, len(ids))
	for i, id := range ids {
		converted[i] = gocql.UUID(id)
	}
	return converted
}
