package follower

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/read/changelog"
	"github.com/vesselprojector/vessel-projector/internal/read/fleet"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// MendWithin is the longest that a reader waits before it checks its fleet after a replay. Each reader picks its own
// moment, so that Cassandra does not get all their scans at once.
const MendWithin = 45 * time.Second

// scan reads every vessel beside the refreshes. It either loads a new fleet, or mends the present fleet after a
// routine rewrite. A mend only compares, so the fleet keeps its indexes and needs no second copy.
type scan struct {
	cancel context.CancelFunc
	done   chan struct{}
	fleet  *fleet.Fleet
	// changed is the vessels that the log has named since a load began. Only refreshes use it.
	changed map[uuid.UUID]bool

	// These may be read once it is done.
	err     error
	drifted []uuid.UUID        // the vessels in which a mend found the fleet and the table to differ
	goal    changelog.Position // how far a mend has followed the routine rewrites
	routine []store.Change     // their vessels, for the feeds
}

func (c *scan) hasEnded() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// await waits for a load, and returns its error unless another load may do better.
func (c *scan) await(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-c.done:
	}
	if errors.Is(c.err, errOldRows) {
		return nil
	}
	return c.err
}

// planScan drops a fleet that has grown too large, and starts a load or a mend if one is due.
func (u *update) planScan(s *State, owes bool) {
	if s.Fleet != nil && u.checkSize(s.Keyspace, s.Fleet) != nil {
		s.Fleet, s.scan, u.usedAt = nil, nil, time.Time{}
	}
	s.tooLarge = u.recentRefusal(s.Keyspace)
	switch {
	case !owes || s.scan != nil:
		u.mendAt = time.Time{}
	case u.mendAt.IsZero():
		u.mendAt = time.Now().Add(rand.N(MendWithin))
	}
	switch {
	case s.scan != nil:
	case s.Fleet == nil && s.tooLarge == nil && u.isInUse():
		u.startScan(s, fleet.NewFleet(s.Keyspace.Layout), u.load)
	case s.Fleet != nil && owes && time.Now().After(u.mendAt):
		u.startScan(s, s.Fleet, u.mend)
	}
}

func (f *Follower) startScan(s *State, target *fleet.Fleet, run func(context.Context, *State, *scan) error) {
	ctx, cancel := context.WithCancel(f.ctx)
	c := &scan{cancel: cancel, done: make(chan struct{}), fleet: target, changed: map[uuid.UUID]bool{}}
	s.scan = c
	f.workers.Go(func() {
		defer cancel()
		defer close(c.done)
		if c.err = run(ctx, s, c); c.err == nil {
			c.err = f.checkRead(ctx, s)
		}
		if ctx.Err() != nil {
			c.err = errOldRows
		}
	})
}

func (f *Follower) load(ctx context.Context, s *State, c *scan) error {
	var vessels []projection.Vessel
	for page, err := range s.Keyspace.Rows.Scan(ctx, projection.ByUUID) {
		vessels = vessels[:0]
		for i := range page {
			vessels = append(vessels, page[i].Vessel)
		}
		c.fleet.Apply(vessels, nil)
		if err := cmp.Or(err, f.checkSize(s.Keyspace, c.fleet)); err != nil {
			return err
		}
	}
	return nil
}

func (f *Follower) mend(ctx context.Context, s *State, c *scan) error {
	scanned := make(map[uuid.UUID]struct{}, c.fleet.Len())
	for page, err := range s.Keyspace.Rows.Scan(ctx, projection.ByUUID) {
		if err != nil {
			return err
		}
		for i := range page {
			row := page[i].Vessel
			scanned[row.UUID] = struct{}{}
			if held, _ := c.fleet.Get(row.UUID); held != row {
				c.drifted = append(c.drifted, row.UUID)
			}
		}
	}
	for v := range c.fleet.All() {
		if _, found := scanned[v.UUID]; !found {
			c.drifted = append(c.drifted, v.UUID)
		}
	}
	// A watch's caller may have read a drifted row that this fleet never had, so feeds get every vessel.
	routine := changeSet{}
	c.goal, _ = s.position.Next(s.head, false)
	err := changelog.Between(ctx, s.Keyspace.Changes, s.position, c.goal, s.head, routine.visit)
	c.routine = routine.sorted()
	return err
}

// adoptScan takes the result of a scan that has ended, and adds to the stale vessels those that it leaves in doubt.
func (u *update) adoptScan(s *State, stale []uuid.UUID) []uuid.UUID {
	c := s.scan
	s.scan = nil
	switch {
	case errors.Is(c.err, errOldRows):
	case c.err != nil && s.Fleet == nil:
		u.usedAt = time.Time{} // the reads have had the error, and the next read tries again
	case c.err != nil: // another mend follows
	case s.Fleet == nil:
		s.Fleet = c.fleet
		stale = slices.AppendSeq(stale, maps.Keys(c.changed))
	default:
		from := s.position
		s.position = from.WithRoutine(c.goal, s.head)
		s.addBatch(from, c.routine)
		stale = append(stale, c.drifted...)
		if len(stale) > mostByKey(s) {
			s.Fleet = nil
		}
	}
	slices.SortFunc(stale, compareIDs)
	return slices.Compact(stale)
}
