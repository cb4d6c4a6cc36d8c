package verify

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"maps"
	"slices"
	"sync"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/store"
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

// pass compares every row of one part with the facts.
type pass struct {
	*verifier
	needSchema int
	part       part

	mu             sync.Mutex
	vessels        map[uuid.UUID]expectation
	wrong          map[uuid.UUID][]projection.Key // rows to read again
	wrongRows      int
	existing, rows int64
}

// maxWrongRows bounds memory. Once that many rows are wrong, they are checked before the scan goes on.
const maxWrongRows = 200_000

// expectation is what a vessel should have, and what was found. It is small,
// so that millions fit in one pass.
type expectation struct {
	facts  projection.PackedFacts
	seen   [tableCount]uint16 // by table: rows with a key that the facts give
	behind bool               // the journal has not settled all of the topic's facts
}

// merge adds to a vessel's facts, and notes whether they now differ from
// settled.
func (p *pass) merge(id uuid.UUID, facts, settled projection.Facts) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	e := p.vessels[id]
	was := e.facts.Unpack()
	facts = was.Merge(facts)
	if facts != was {
		e.facts = facts.Pack()
	}
	e.behind = !facts.SameEvents(settled)
	p.vessels[id] = e
	if p.MaxVessels > 0 && len(p.vessels) > p.MaxVessels {
		return errTooMany
	}
	return nil
}

func (v *verifier) runPass(ctx context.Context, part part) error {
	p := &pass{verifier: v, part: part, vessels: map[uuid.UUID]expectation{}, wrong: map[uuid.UUID][]projection.Key{}}
	if err := p.readTopic(ctx); err != nil {
		return err
	}
	if err := p.readJournal(ctx); err != nil {
		return err
	}
	if err := p.readTables(ctx); err != nil {
		return err
	}
	v.Vessels += p.existing
	v.Rows += p.rows
	v.NeedSchema += p.needSchema
	return p.recheck(ctx, p.suspects(), true)
}

func (p *pass) readTopic(ctx context.Context) error {
	// Records that have expired are known from the journal alone.
	ranges := store.Ranges(p.partitions, store.Partition.Projected)
	scan := ingest.Scan{
		Log: p.Topic, Registry: p.Registry, DeadLetters: p.Keyspace.DeadLetters, Wanted: p.part.holds,
		Progress: p.Progress,
	}
	return scan.Run(ctx, ranges, func(judged []ingest.Judged) error {
		var refused []store.DeadLetter
		for i := range judged {
			v := &judged[i].Verdict
			switch {
			case v.DeadLetter == nil:
			case i > 0 && v.DeadLetter == judged[i-1].DeadLetter: // the same record, for another vessel
			case v.NeedsSchema:
				p.needSchema++
			default:
				refused = append(refused, *v.DeadLetter)
			}
			if v.Applies() {
				if err := p.merge(v.Vessel, v.Facts, projection.Facts{}); err != nil {
					return err
				}
			}
		}
		return p.checkRefused(ctx, refused)
	})
}

func (p *pass) readJournal(ctx context.Context) error {
	var done int64
	for j, err := range p.Keyspace.Journal.Scan(ctx) {
		if err = cmp.Or(err, p.limiter.Wait(ctx)); err == nil && p.part.holds(j.ID) {
			done++
			p.Progress.Report("reading the journal", done, int64(len(p.vessels)))
			err = p.merge(j.ID, j.State.Normalize(), j.State)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) readTables(ctx context.Context) error {
	var expected int64
	for id, e := range p.vessels {
		if v, exists := e.facts.Unpack().Vessel(id); exists {
			p.existing++
			expected += int64(len(keys(p.Keyspace.Layout, v)))
		}
	}
	scanners, ctx := errgroup.WithContext(ctx)
	for _, table := range tables(p.Keyspace.Layout) {
		scanners.Go(func() error {
			for rows, err := range p.Keyspace.Rows.Scan(ctx, table) {
				if err = cmp.Or(err, p.limiter.WaitN(ctx, len(rows))); err == nil {
					err = p.addRows(ctx, rows, expected)
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	return scanners.Wait()
}

func (p *pass) addRows(ctx context.Context, rows []store.Row, expected int64) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.Keyspace.Now()
	for _, row := range rows {
		id := row.Vessel.UUID
		if !p.part.holds(id) {
			continue
		}
		p.rows++
		e := p.vessels[id]
		d, wrong := compareRow(p.Keyspace.Layout, e.facts.Unpack(), row, true, now)
		if wrong {
			p.wrong[id] = append(p.wrong[id], row.Key)
			p.wrongRows++
		}
		if !wrong || d.Kind == Different {
			e.seen[row.Key.Table]++
			p.vessels[id] = e
		}
	}
	p.Progress.Report("scanning the tables", p.rows, max(p.rows, expected))
	if p.wrongRows < maxWrongRows {
		return nil
	}
	return p.recheck(ctx, slices.Collect(maps.Keys(p.wrong)), false)
}

// suspects returns the vessels that need a second look, once the scan is over.
func (p *pass) suspects() []uuid.UUID {
	ids := slices.Collect(maps.Keys(p.wrong))
	for id, e := range p.vessels {
		if p.wrong[id] == nil && (e.behind || p.short(id) != [tableCount]bool{}) {
			ids = append(ids, id)
		}
	}
	return ids
}

// short says, by table, whether a vessel has fewer rows than it must.
func (p *pass) short(id uuid.UUID) (short [tableCount]bool) {
	e, now := p.vessels[id], p.Keyspace.Now()
	var due [tableCount]uint16
	if v, exists := e.facts.Unpack().Vessel(id); exists {
		for _, key := range keys(p.Keyspace.Layout, v) {
			if must, _ := lifetime(p.Keyspace.Layout, key, now); must {
				due[key.Table]++
			}
		}
	}
	for table := range due {
		short[table] = e.seen[table] < due[table]
	}
	return short
}

// recheck gives vessels their second look. Only after the scan can it tell
// which rows are missing.
func (p *pass) recheck(ctx context.Context, ids []uuid.UUID, scanned bool) error {
	slices.SortFunc(ids, projection.CompareUUIDs)
	var done int64
	for chunk := range slices.Chunk(ids, 500) {
		suspects := make([]*suspect, len(chunk))
		for i, id := range chunk {
			suspects[i] = &suspect{id: id, facts: p.vessels[id].facts.Unpack(), wrong: p.wrong[id], journal: scanned}
			if scanned {
				suspects[i].short = p.short(id)
			}
		}
		if err := p.resolve(ctx, suspects); err != nil {
			return err
		}
		done += int64(len(chunk))
		p.Progress.Report("reading suspects again", done, int64(len(ids)))
	}
	clear(p.wrong)
	p.wrongRows = 0
	return nil
}
