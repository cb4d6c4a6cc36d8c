package cassandra

import (
	"context"
	"encoding/json"
	"iter"
	"math/bits"
	"slices"

	"github.com/gocql/gocql"
	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/store"
)

// deadLetters implements [store.DeadLetters].
type deadLetters struct{ *keyspace }

// purgeStamp is later than any clock, so a purged row outranks every other write of its dead letter.
const purgeStamp = 1 << 62

func (k deadLetters) Store(ctx context.Context, all []store.DeadLetter) error {
	insert, now := k.cql(deadLetterTable.insert()), k.cluster.now().UnixMicro()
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
		stamp := now
		if d.Purged() {
			// Empty cells stay for ever. A null is a tombstone, which is dropped after gc_grace_seconds.
			stamp, d.Key, d.Value = purgeStamp, []byte{}, []byte{}
		}
		statements[i] = statement{insert, []any{
			d.Era, d.Partition, d.Offset, d.Reason, subject, dismissed,
			timeOrNull(d.Timestamp), d.Key, headers, d.Value, d.Truncated, stamp,
		}}
	}
	if err := k.execAll(ctx, statements); err != nil {
		return err
	}
	return k.execAll(ctx, k.index(all))
}

func (k deadLetters) Dismiss(ctx context.Context, ids []store.RecordID) error {
	const dismiss = `UPDATE ks.dead_letters USING TIMESTAMP ? SET dismissed = true WHERE era = ? AND partition = ? AND offset = ?`
	return k.close(ctx, ids, dismissed, dismiss)
}

func (k deadLetters) Remove(ctx context.Context, ids []store.RecordID) error {
	return k.close(ctx, ids, cleared, deadLetterTable.delete())
}

// close writes the bitmaps before the rows, so that after a failure the next attempt still finds the rows open.
func (k deadLetters) close(ctx context.Context, ids []store.RecordID, s status, cql string) error {
	if err := k.execAll(ctx, k.bitmaps(ids, s)); err != nil {
		return err
	}
	statements := make([]statement, len(ids))
	for i, id := range ids {
		statements[i] = k.bind(cql, k.cluster.now().UnixMicro(), id.Era, id.Partition, id.Offset)
	}
	return k.execAll(ctx, statements)
}

// deadLetterRow returns the targets to scan a row into, and a function that builds the dead letter from them.
func deadLetterRow() ([]any, func() store.DeadLetter) {
	var d store.DeadLetter
	var key, value *string // pointers tell null from empty
	var headers string
	blob := func(s *string) []byte {
		if s == nil {
			return nil
		}
		return []byte(*s)
	}
	targets := []any{
		&d.Era, &d.Partition, &d.Offset, &d.Reason, (*gocql.UUID)(&d.Subject), &d.Dismissed,
		&d.Timestamp, &key, &headers, &value, &d.Truncated,
	}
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

// A page is short, because a dead letter may be large.
var deadLetterScan = tableScan[store.DeadLetter]{table: deadLetterTable, reader: deadLetterRow, pageRows: 100}

func (k deadLetters) Scan(ctx context.Context) iter.Seq2[store.DeadLetter, error] {
	return deadLetterScan.rows(ctx, k.keyspace)
}

// Dead letters are counted from bitmaps of their offsets, a block at a time.
// Bitmaps are only ever added, so repeats and races cannot skew the count.
const blockOffsets = 1024

type bitmap [blockOffsets / 8]byte

// status is what happened to the dead letters of a bitmap. It is stored in the column "mark".
type status int

const (
	refused status = iota
	dismissed
	cleared // the dead letter is gone, and its dismissal with it
)

type block struct {
	era, partition int
	number         int64
}

// index returns the writes that add dead letters to the count, and to the index by subject.
func (k deadLetters) index(all []store.DeadLetter) (statements []statement) {
	ids, insert := map[bool][]store.RecordID{}, k.cql(subjectTable.insert())
	for _, d := range all {
		ids[d.Dismissed] = append(ids[d.Dismissed], d.ID())
		if d.Subject != uuid.Nil {
			values := []any{gocql.UUID(d.Subject), d.Era, d.Partition, d.Offset, k.cluster.now().UnixMicro()}
			statements = append(statements, statement{insert, values})
		}
	}
	return slices.Concat(statements, k.bitmaps(ids[false], refused), k.bitmaps(ids[true], dismissed))
}

func (k deadLetters) bitmaps(ids []store.RecordID, s status) (statements []statement) {
	blocks := map[block]bitmap{}
	for _, id := range ids {
		b := block{id.Era, id.Partition, id.Offset / blockOffsets}
		offsets := blocks[b]
		offsets[id.Offset%blockOffsets/8] |= 1 << (id.Offset % 8)
		blocks[b] = offsets
	}
	now := k.cluster.now().UnixMicro()
	for b, offsets := range blocks {
		statements = append(statements, k.bind(offsetTable.insert(), b.era, b.partition, b.number, now, int(s), offsets[:], now))
	}
	return statements
}

func (k deadLetters) CountOpen(ctx context.Context) (count int, err error) {
	var b, current block
	var at int64
	var became status
	var offsets []byte
	var stored, closed bitmap
	// A block's rows come together, in the order of time.
	visit := func() {
		if b != current {
			current, stored, closed = b, bitmap{}, bitmap{}
		}
		for i, mask := range offsets[:min(len(stored), len(offsets))] {
			count -= bits.OnesCount8(stored[i] &^ closed[i])
			switch became {
			case refused:
				stored[i] |= mask
			case dismissed:
				closed[i] |= mask
			case cleared:
				stored[i], closed[i] = stored[i]&^mask, closed[i]&^mask
			}
			count += bits.OnesCount8(stored[i] &^ closed[i])
		}
	}
	s := k.bind("SELECT " + offsetTable.columns().String() + " FROM ks." + offsetTable.name)
	for state, more := []byte(nil), true; more && err == nil; more = len(state) > 0 {
		state, err = k.page(ctx, s, 5000, state, []any{&b.era, &b.partition, &b.number, &at, (*int)(&became), &offsets}, visit)
	}
	return count, err
}

func (k deadLetters) Of(ctx context.Context, vessel uuid.UUID) ([]store.DeadLetter, error) {
	var id store.RecordID
	var ids []store.RecordID
	s := k.bind(subjectTable.selectBy(subjectTable.clustering.String(), subjectTable.partition), gocql.UUID(vessel))
	if err := k.each(ctx, s, []any{&id.Era, &id.Partition, &id.Offset}, func() { ids = append(ids, id) }); err != nil {
		return nil, err
	}
	return k.Get(ctx, ids)
}
