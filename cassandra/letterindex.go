package cassandra

import (
	"context"
	"fmt"
	"math/bits"

	"github.com/gocql/gocql"
	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"
)

// Dead letters are counted from bitmaps of their offsets, a block at a time.
// Bitmaps are only ever added, so repeats and races cannot skew the count.
const blockOffsets = 1024

type bitmap [blockOffsets / 8]byte

type block struct {
	era, partition int
	number         int64
	closed         bool // its letters were dismissed or cleared
}

// IndexDeadLetters makes stored letters count, and be found by their subject.
func (k *Keyspace) IndexDeadLetters(ctx context.Context, letters []DeadLetter) error {
	var statements []statement
	blocks := map[block]bitmap{}
	for _, l := range letters {
		if l.Subject != uuid.Nil {
			statements = append(statements, k.bind(`INSERT INTO ks.dead_letters_by_subject (subject, era, partition, offset) VALUES (?, ?, ?, ?)`,
				gocql.UUID(l.Subject), l.Era, l.Partition, l.Offset))
		}
		b := block{l.Era, l.Partition, l.Offset / blockOffsets, l.Dismissed}
		offsets := blocks[b]
		offsets[l.Offset%blockOffsets/8] |= 1 << (l.Offset % 8)
		blocks[b] = offsets
	}
	for b, offsets := range blocks {
		statements = append(statements, k.bind(`INSERT INTO ks.dead_letter_offsets (era, partition, block, closed, offsets) VALUES (?, ?, ?, ?, ?)`,
			b.era, b.partition, b.number, b.closed, offsets[:]))
	}
	writers, ctx := errgroup.WithContext(ctx)
	writers.SetLimit(32)
	for _, s := range statements {
		writers.Go(func() error { return k.exec(ctx, s) })
	}
	if err := writers.Wait(); err != nil {
		return fmt.Errorf("indexing dead letters: %w", err)
	}
	return nil
}

// CountOpenLetters counts the letters that are not dismissed.
func (k *Keyspace) CountOpenLetters(ctx context.Context) (int, error) {
	type row struct {
		block
		offsets []byte
	}
	scan := func(iter *gocql.Iter) (r row, ok bool) {
		ok = iter.Scan(&r.era, &r.partition, &r.number, &r.closed, &r.offsets)
		return r, ok
	}
	var current block
	var open bitmap
	count := 0
	err := eachPage(ctx, k.requester, k.bind(`SELECT era, partition, block, closed, offsets FROM ks.dead_letter_offsets`), 5000, scan, func(rows []row) error {
		// A block's rows come together, those that close letters last.
		for _, r := range rows {
			if b := (block{r.era, r.partition, r.number, false}); b != current {
				current, open = b, bitmap{}
			}
			for i, offsets := range r.offsets[:min(len(open), len(r.offsets))] {
				now := open[i] | offsets
				if r.closed {
					now = open[i] &^ offsets
				}
				count += bits.OnesCount8(now) - bits.OnesCount8(open[i])
				open[i] = now
			}
		}
		return nil
	})
	return count, err
}

// DeadLettersOf returns the letters whose subject is that vessel, in the topic's order.
func (k *Keyspace) DeadLettersOf(ctx context.Context, vessel uuid.UUID) ([]DeadLetter, error) {
	s := k.bind(`SELECT era, partition, offset FROM ks.dead_letters_by_subject WHERE subject = ?`, gocql.UUID(vessel))
	ids, err := fetch(ctx, k.requester, s, func(iter *gocql.Iter) (id LetterID, ok bool) {
		ok = iter.Scan(&id.Era, &id.Partition, &id.Offset)
		return id, ok
	})
	if err != nil {
		return nil, err
	}
	return k.DeadLettersAt(ctx, ids)
}
