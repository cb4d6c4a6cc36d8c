package verify

import (
	"context"
	"errors"
	"hash/crc32"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/cassandra"
	"github.com/vesselprojector/vessel-projector/internal/kafka"
	"github.com/vesselprojector/vessel-projector/projection"
)

// part is the vessels whose hash ends in these bits.
type part struct {
	bits  int
	value uint32
}

const maxPartBits = 16

func (p part) holds(id uuid.UUID) bool {
	return p.bits == 0 || crc32.ChecksumIEEE(id[:])&(1<<p.bits-1) == p.value
}

var errTooMany = errors.New("too many vessels or wrong rows to hold in memory")

// census is the first pass over one part.
type census struct {
	*verifier
	part part

	mu             sync.Mutex
	vessels        map[uuid.UUID]*tally
	wrongRows      int
	existing, rows int64
}

// tally is what a vessel should have, and what was found of it.
type tally struct {
	facts     projection.Facts
	wrong     []projection.Key
	right     [5]uint16 // rows, by table
	journaled bool      // the journal has settled all of the topic's facts
}

// of returns a vessel's tally. The caller holds the lock.
func (c *census) of(id uuid.UUID) (*tally, error) {
	t := c.vessels[id]
	if t == nil {
		t = &tally{journaled: true}
		c.vessels[id] = t
	}
	// A key takes about a third of the room of a tally.
	if len(c.vessels)+c.wrongRows/3 > c.MaxVessels {
		return nil, errTooMany
	}
	return t, nil
}

func (c *census) take(ctx context.Context) error {
	if err := c.readTopic(ctx); err != nil {
		return err
	}
	if err := c.readJournal(ctx); err != nil {
		return err
	}
	var expected int64
	for id, t := range c.vessels {
		if v, exists := t.facts.Vessel(id); exists {
			c.existing++
			expected += int64(len(keys(c.Keyspace.Layout, v)))
		}
	}
	scanners, ctx := errgroup.WithContext(ctx)
	for _, table := range tables(c.Keyspace.Layout) {
		scanners.Go(func() error { return c.scan(ctx, table, expected) })
	}
	return scanners.Wait()
}

func (c *census) readTopic(ctx context.Context) error {
	const beside = 4
	var total int64
	var done atomic.Int64
	for _, p := range c.partitions {
		total += max(0, p.Next-p.Start)
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(beside)
	for _, p := range c.partitions {
		at, faults := p.Start, 0
		readers.Go(func() error {
			return c.Kafka.Read(ctx, kafka.Reading{
				Partition: p.Partition, From: kafka.Position{Next: p.Start}, Until: p.Next, Beside: beside,
				MayResume: func(int64) bool { return true }, // the journal stands for what is gone
				Record:    c.addRecord,
				Fetched: func(progress kafka.Progress) error {
					c.Progress("reading the topic", done.Add(progress.Next-at), total)
					at, faults = progress.Next, 0
					return nil
				},
				Failed: func(err error) {
					if faults++; faults > 20 {
						fail(err)
					}
				},
			})
		})
	}
	return readers.Wait()
}

func (c *census) addRecord(r *kafka.Record) error {
	e, refused := r.Decode()
	if refused != nil || !c.part.holds(e.Subject) {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	t, err := c.of(e.Subject)
	if err == nil {
		t.facts, t.journaled = t.facts.Merge(projection.FactsOf(e, r.Partition, r.Offset)), false
	}
	return err
}

func (c *census) readJournal(ctx context.Context) error {
	var done int64
	return c.Keyspace.ScanJournal(ctx, func(id uuid.UUID, j projection.Journal) error {
		if err := c.limiter.Wait(ctx); err != nil || !c.part.holds(id) {
			return err
		}
		t, err := c.of(id)
		if err != nil {
			return err
		}
		t.facts = t.facts.Merge(j.State)
		t.journaled = t.facts == j.State
		done++
		c.Progress("reading the journal", done, int64(len(c.vessels)))
		return nil
	})
}

func (c *census) scan(ctx context.Context, table projection.Table, expected int64) error {
	visit := func(rows []cassandra.Row) error {
		if err := c.limiter.WaitN(ctx, len(rows)); err != nil {
			return err
		}
		return c.addRows(rows, expected)
	}
	err := c.Keyspace.ScanTable(ctx, table, visit)
	if !errors.Is(err, cassandra.ErrTombstones) || table == projection.ByName || table == projection.ByUUID {
		return err
	}
	// Expired departures pile up like this in the ordinary course of things.
	c.Log.Warn("too many tombstones to scan this table by token range; reading the partitions that the facts name, "+
		"which cannot find a stray row in any other", "table", table)
	for key := range c.partitionsOf(table) {
		if err := c.Keyspace.ScanPartition(ctx, key, visit); err != nil {
			return err
		}
	}
	return nil
}

func (c *census) partitionsOf(table projection.Table) map[projection.Key]bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	partitions := map[projection.Key]bool{}
	for _, t := range c.vessels {
		for _, key := range projection.DefaultLayout().Possible(t.facts) {
			if key.At = 0; key.Table == table {
				partitions[key] = true
			}
		}
	}
	return partitions
}

func (c *census) addRows(rows []cassandra.Row, expected int64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	for _, row := range rows {
		if !c.part.holds(row.Vessel.UUID) {
			continue
		}
		t, err := c.of(row.Vessel.UUID)
		if err != nil {
			return err
		}
		c.rows++
		if _, wrong := judge(c.Keyspace.Layout, t.facts, row, true, now); wrong {
			t.wrong = append(t.wrong, row.Key)
			c.wrongRows++
		} else {
			t.right[row.Key.Table]++
		}
	}
	c.Progress("scanning the tables", c.rows, max(c.rows, expected))
	return nil
}

// suspects returns the vessels that need a second look, in a stable order.
func (c *census) suspects() []*suspect {
	var suspects []*suspect
	now := time.Now()
	for id, t := range c.vessels {
		var due [5]uint16
		if v, exists := t.facts.Vessel(id); exists {
			for _, key := range keys(c.Keyspace.Layout, v) {
				if must, _ := lifetime(c.Keyspace.Layout, key, now); must {
					due[key.Table]++
				}
			}
		}
		var short [5]bool
		for table := range due {
			short[table] = t.right[table] < due[table]
		}
		if !t.journaled || len(t.wrong) > 0 || short != [5]bool{} {
			suspects = append(suspects, &suspect{id: id, facts: &t.facts, wrong: t.wrong, short: short})
		}
	}
	slices.SortFunc(suspects, func(a, b *suspect) int { return projection.CompareUUIDs(a.id, b.id) })
	return suspects
}
