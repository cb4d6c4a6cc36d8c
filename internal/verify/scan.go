package verify

import (
	"context"
	"errors"
	"hash/crc32"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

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

var errTooMany = errors.New("too many vessels to hold in memory")

// census is the first pass over one part.
type census struct {
	*verifier
	part part

	mu             sync.Mutex
	vessels        map[uuid.UUID]tally
	wrong          map[uuid.UUID][]projection.Key // rows to read again
	wrongRows      int
	existing, rows int64
}

// maxWrongRows bounds memory: that many are judged before the scan goes on.
const maxWrongRows = 200_000

// tally is what a vessel should have, and what was found of it. It is small,
// so that millions fit in one pass.
type tally struct {
	facts  string    // encoded
	seen   [5]uint16 // by table: rows with a key that the facts give
	behind bool      // the journal has not settled all of the topic's facts
}

func (t tally) decode() projection.Facts {
	facts, _ := projection.DecodeFacts(t.facts) // merge encoded them
	return facts
}

// merge adds to a vessel's facts, and notes whether they now differ from
// settled. The caller holds the lock.
func (c *census) merge(id uuid.UUID, facts, settled projection.Facts) error {
	t := c.vessels[id]
	was := t.decode()
	if facts = was.Merge(facts); facts != was {
		t.facts = string(facts.Encode())
	}
	t.behind = facts != settled
	c.vessels[id] = t
	if c.MaxVessels > 0 && len(c.vessels) > c.MaxVessels {
		return errTooMany
	}
	return nil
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
		if v, exists := t.decode().Vessel(id); exists {
			c.existing++
			expected += int64(len(keys(c.Keyspace.Layout, v)))
		}
	}
	scanners, ctx := errgroup.WithContext(ctx)
	for _, table := range tables(c.Keyspace.Layout) {
		scanners.Go(func() error {
			return c.Keyspace.ScanTable(ctx, table, func(rows []cassandra.Row) error {
				if err := c.limiter.WaitN(ctx, len(rows)); err != nil {
					return err
				}
				return c.addRows(ctx, rows, expected)
			})
		})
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
	return c.merge(e.Subject, projection.FactsOf(e, r.Partition, r.Offset), projection.Facts{})
}

func (c *census) readJournal(ctx context.Context) error {
	var done int64
	return c.Keyspace.ScanJournal(ctx, func(id uuid.UUID, j projection.Journal) error {
		if err := c.limiter.Wait(ctx); err != nil || !c.part.holds(id) {
			return err
		}
		done++
		c.Progress("reading the journal", done, int64(len(c.vessels)))
		return c.merge(id, j.State.Normalize(), j.State)
	})
}

func (c *census) addRows(ctx context.Context, rows []cassandra.Row, expected int64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.Keyspace.Now()
	for _, row := range rows {
		id := row.Vessel.UUID
		if !c.part.holds(id) {
			continue
		}
		c.rows++
		t := c.vessels[id]
		d, wrong := judge(c.Keyspace.Layout, t.decode(), row, true, now)
		if wrong {
			c.wrong[id] = append(c.wrong[id], row.Key)
			c.wrongRows++
		}
		if !wrong || d.Kind == Different {
			t.seen[row.Key.Table]++
			c.vessels[id] = t
		}
	}
	c.Progress("scanning the tables", c.rows, max(c.rows, expected))
	if c.wrongRows < maxWrongRows {
		return nil
	}
	return c.recheck(ctx, slices.Collect(maps.Keys(c.wrong)), false)
}

// suspects returns the vessels that need a second look, once the scan is over.
func (c *census) suspects() []uuid.UUID {
	ids := slices.Collect(maps.Keys(c.wrong))
	for id, t := range c.vessels {
		if c.wrong[id] == nil && (t.behind || c.short(id) != [5]bool{}) {
			ids = append(ids, id)
		}
	}
	return ids
}

// short says, by table, whether a vessel has fewer rows than it must.
func (c *census) short(id uuid.UUID) (short [5]bool) {
	t, now := c.vessels[id], c.Keyspace.Now()
	var due [5]uint16
	if v, exists := t.decode().Vessel(id); exists {
		for _, key := range keys(c.Keyspace.Layout, v) {
			if must, _ := lifetime(c.Keyspace.Layout, key, now); must {
				due[key.Table]++
			}
		}
	}
	for table := range due {
		short[table] = t.seen[table] < due[table]
	}
	return short
}

// recheck gives vessels their second look. Only after the scan can it tell
// which rows are missing.
func (c *census) recheck(ctx context.Context, ids []uuid.UUID, scanned bool) error {
	slices.SortFunc(ids, projection.CompareUUIDs)
	var done int64
	for chunk := range slices.Chunk(ids, 500) {
		suspects := make([]*suspect, len(chunk))
		for i, id := range chunk {
			suspects[i] = &suspect{id: id, facts: c.vessels[id].decode(), wrong: c.wrong[id], journal: scanned}
			if scanned {
				suspects[i].short = c.short(id)
			}
		}
		if err := c.try(ctx, suspects); err != nil {
			return err
		}
		done += int64(len(chunk))
		c.Progress("reading suspects again", done, int64(len(ids)))
	}
	clear(c.wrong)
	c.wrongRows = 0
	return nil
}
