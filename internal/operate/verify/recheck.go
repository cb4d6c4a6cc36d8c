package verify

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/projection"
)

const (
	rechecksAtOnce = 16
	// A read by key costs the cluster about as much as scanning this many rows.
	rowsPerRead = 10
	// A vessel is given up on if it is written during this many readings.
	maxReadings = 32
)

// suspect is a vessel that the first pass could not clear.
type suspect struct {
	id      uuid.UUID
	facts   projection.Facts // what the journal must have settled
	wrong   []projection.Key
	journal bool             // check the journal row too
	short   [tableCount]bool // by table: a row is missing, though which is not known
}

// finding is a suspect's second look.
type finding struct {
	*suspect
	drifts []Drift
	busy   bool
}

// resolve compares the suspects, mends them if asked, and reports.
func (v *verifier) resolve(ctx context.Context, suspects []*suspect) error {
	findings, err := v.recheckAll(ctx, suspects)
	if err == nil && v.Repair != nil {
		err = v.repair(ctx, findings)
	}
	if err != nil {
		return err
	}
	for _, finding := range findings {
		if finding.busy {
			v.Busy++
		}
		for _, d := range finding.drifts {
			v.report(d)
		}
	}
	return nil
}

func (v *verifier) report(d Drift) {
	v.Drifted++
	if d.Exposes {
		v.Exposing++
	}
	if !d.Repaired {
		v.Unrepaired++
		v.ViewDrifted = v.ViewDrifted || v.Repair != nil && !v.Keyspace.Writes(d.key.Table)
	}
	if v.Report != nil {
		v.Report(d)
	}
}

func (v *verifier) recheckAll(ctx context.Context, suspects []*suspect) ([]finding, error) {
	findings := make([]finding, len(suspects))
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(rechecksAtOnce)
	for i, s := range suspects {
		readers.Go(func() (err error) {
			findings[i], err = v.compareAtRest(ctx, s)
			return err
		})
	}
	return findings, readers.Wait()
}

// compareAtRest reads a suspect's rows while its journal row stands still.
func (v *verifier) compareAtRest(ctx context.Context, s *suspect) (finding, error) {
	journals, err := v.Keyspace.Journal.Read(ctx, []uuid.UUID{s.id})
	if err != nil {
		return finding{}, err
	}
	for reading := range maxReadings {
		before := journals[s.id]
		drifts, err := v.compareRows(ctx, s, before)
		if err != nil || len(drifts) == 0 {
			return finding{suspect: s}, err
		}
		// A view's replicas are updated after the base row's write is acknowledged.
		if slices.ContainsFunc(drifts, func(d Drift) bool { return !v.Keyspace.Writes(d.key.Table) }) && reading == 0 {
			if err := fault.Sleep(ctx, 100*time.Millisecond); err != nil {
				return finding{}, err
			}
			continue
		}
		if journals, err = v.Keyspace.Journal.Read(ctx, []uuid.UUID{s.id}); err != nil {
			return finding{}, err
		}
		if sameWrites(before, journals[s.id]) {
			return finding{suspect: s, drifts: drifts}, nil
		}
	}
	return finding{suspect: s, busy: true}, nil
}

func sameWrites(a, b projection.Journal) bool {
	return a.Stamp == b.Stamp && len(a.Pending) == len(b.Pending) &&
		!slices.ContainsFunc(a.Pending, func(e projection.Announcement) bool { return !slices.Contains(b.Pending, e) })
}

// compareRows accepts a row that agrees with the settled facts, or with the facts of
// any announcement, because such a row only lags.
func (v *verifier) compareRows(ctx context.Context, s *suspect, j projection.Journal) ([]Drift, error) {
	settled := j.State.Merge(s.facts)
	var drifts []Drift
	if s.journal && !settled.SameEvents(j.State) {
		d := Drift{Kind: Different, Table: "journal", UUID: s.id, Detail: "it lacks events from before the checkpoints"}
		if j.Stamp == 0 {
			d.Kind = Missing
		}
		drifts = append(drifts, d)
	}

	layout, doubted := v.Keyspace.Layout, slices.Clone(s.wrong)
	if vessel, exists := settled.Vessel(s.id); exists {
		notShort := func(k projection.Key) bool { return !s.short[k.Table] }
		doubted = append(doubted, slices.DeleteFunc(keys(layout, vessel), notShort)...)
	}
	read := map[projection.Key]bool{}
	for _, key := range doubted {
		if read[key] {
			continue
		}
		read[key] = true
		if err := v.limiter.WaitN(ctx, rowsPerRead); err != nil {
			return nil, err
		}
		row, found, err := v.Keyspace.Rows.Row(ctx, s.id, key)
		if err != nil {
			return nil, err
		}
		now := v.Keyspace.Now()
		d, wrong := compareRow(layout, settled, row, found, now)
		for _, e := range j.Pending {
			_, wrongForIt := compareRow(layout, settled.Merge(e.Facts), row, found, now)
			wrong = wrong && wrongForIt
		}
		if wrong {
			drifts = append(drifts, d)
		}
	}
	return drifts, nil
}
