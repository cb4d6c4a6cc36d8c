package cassandra

import (
	"context"
	"math/bits"

	"github.com/gocql/gocql"
	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/store"
)

// Dead letters are counted from bitmaps of their offsets, a block at a time.
// Bitmaps are only ever added, so repeats and races cannot skew the count.
const blockOffsets = 1024

type bitmap [blockOffsets / 8]byte

// mark is what happened to the offsets of a bitmap.
type mark int

const (
	refused mark = iota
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
			statements = append(statements, statement{insert, []any{gocql.UUID(d.Subject), d.Era, d.Partition, d.Offset, k.cluster.now().UnixMicro()}})
		}
	}
	return append(append(statements, k.bitmaps(ids[false], refused)...), k.bitmaps(ids[true], dismissed)...)
}

func (k deadLetters) bitmaps(ids []store.RecordID, m mark) (statements []statement) {
	blocks := map[block]bitmap{}
	for _, id := range ids {
		b := block{id.Era, id.Partition, id.Offset / blockOffsets}
		offsets := blocks[b]
		offsets[id.Offset%blockOffsets/8] |= 1 << (id.Offset % 8)
		blocks[b] = offsets
	}
	now := k.cluster.now().UnixMicro()
	for b, offsets := range blocks {
		statements = append(statements, k.bind(offsetTable.insert(), b.era, b.partition, b.number, now, int(m), offsets[:], now))
	}
	return statements
}

func (k deadLetters) CountOpen(ctx context.Context) (count int, err error) {
	var b, current block
	var at int64
	var m mark
	var offsets []byte
	var stored, closed bitmap
	// A block's rows come together, in the order of time.
	visit := func() {
		if b != current {
			current, stored, closed = b, bitmap{}, bitmap{}
		}
		for i, mask := range offsets[:min(len(stored), len(offsets))] {
			count -= bits.OnesCount8(stored[i] &^ closed[i])
			switch m {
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
		state, err = k.page(ctx, s, 5000, state, []any{&b.era, &b.partition, &b.number, &at, (*int)(&m), &offsets}, visit)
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
