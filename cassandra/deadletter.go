package cassandra

import (
	"context"
	"encoding/json"
	"iter"
	"slices"

	"github.com/gocql/gocql"
	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/store"
)

// deadLetters implements [store.DeadLetters].
type deadLetters struct{ *keyspace }

func (k deadLetters) Store(ctx context.Context, all []store.DeadLetter) error {
	insert, stamp := k.cql(deadLetterTable.insert()), k.cluster.now().UnixMicro()
	statements := make([]statement, len(all))
	for i, d := range all {
		headers, err := json.Marshal(d.Headers)
		if err != nil {
			return err
		}
		var subject, dismissed any = gocql.UnsetValue, gocql.UnsetValue
		if d.Subject != uuid.Nil {
			subject = gocql.UUID(d.Subject)
		}
		if d.Dismissed {
			dismissed = true
		}
		statements[i] = statement{insert, []any{
			d.Era, d.Partition, d.Offset, d.Reason, subject, dismissed, timeOrNull(d.Timestamp), d.Key, headers, d.Value, d.Truncated, stamp,
		}}
	}
	if err := k.execAll(ctx, statements); err != nil {
		return err
	}
	return k.execAll(ctx, k.index(all))
}

func (k deadLetters) Dismiss(ctx context.Context, ids []store.RecordID) error {
	return k.close(ctx, ids, dismissed, `UPDATE ks.dead_letters USING TIMESTAMP ? SET dismissed = true WHERE era = ? AND partition = ? AND offset = ?`)
}

func (k deadLetters) Remove(ctx context.Context, ids []store.RecordID) error {
	return k.close(ctx, ids, cleared, deadLetterTable.delete())
}

// close changes the rows last, so that after a failure the next attempt still finds them open.
func (k deadLetters) close(ctx context.Context, ids []store.RecordID, m mark, cql string) error {
	if err := k.execAll(ctx, k.bitmaps(ids, m)); err != nil {
		return err
	}
	statements := make([]statement, len(ids))
	for i, id := range ids {
		statements[i] = k.bind(cql, k.cluster.now().UnixMicro(), id.Era, id.Partition, id.Offset)
	}
	return k.execAll(ctx, statements)
}

// deadLetterRow returns where to scan a row, and a function that takes it from there.
func deadLetterRow() ([]any, func() store.DeadLetter) {
	var d store.DeadLetter
	var key, value *string // which tell null from empty
	var headers string
	blob := func(s *string) []byte {
		if s == nil {
			return nil
		}
		return []byte(*s)
	}
	targets := []any{&d.Era, &d.Partition, &d.Offset, &d.Reason, (*gocql.UUID)(&d.Subject), &d.Dismissed, &d.Timestamp, &key, &headers, &value, &d.Truncated}
	return targets, func() store.DeadLetter {
		d.Key, d.Value, d.Headers = blob(key), blob(value), nil
		d.Truncated = json.Unmarshal([]byte(headers), &d.Headers) != nil || d.Truncated
		return d
	}
}

func (k deadLetters) Get(ctx context.Context, ids []store.RecordID) (found []store.DeadLetter, err error) {
	offsets := map[store.RecordID][]int64{}
	for _, id := range ids {
		partition := store.RecordID{Era: id.Era, Partition: id.Partition}
		offsets[partition] = append(offsets[partition], id.Offset)
	}
	targets, row := deadLetterRow()
	cql := deadLetterTable.selectBy(deadLetterTable.columns().String(), deadLetterTable.partition[:2]) + ` AND offset IN ?`
	for at, all := range offsets {
		for some := range slices.Chunk(all, store.MaxKeys) {
			if err := k.each(ctx, k.bind(cql, at.Era, at.Partition, some), targets, func() { found = append(found, row()) }); err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

var deadLetterScan = tableScan[store.DeadLetter]{table: deadLetterTable, reader: deadLetterRow, pageRows: 100} // each may be large

func (k deadLetters) Scan(ctx context.Context) iter.Seq2[store.DeadLetter, error] {
	return deadLetterScan.rows(ctx, k.keyspace)
}
