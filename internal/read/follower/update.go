package follower

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/read/changelog"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

const (
	// A catch-up of up to this many vessels is quick, however small the fleet.
	smallCatchUp = 1000
	// Reading a vessel by its key costs about this many times as much as in a scan.
	catchUpCost = 4
)

var (
	errManyChanges = errors.New("a load would be quicker")
	errOldRows     = errors.New("the rows may be older than the checkpoints")
)

// update is the work of one refresh.
type update struct {
	*Follower
	start
	watched bool
	asked   map[uuid.UUID]bool // by feeds, for want of a fleet
}

func (u *update) run() (*State, error) {
	old := u.latest.Load()
	if old == nil {
		old = &State{}
	}
	for {
		s, err := u.advance(old)
		if errors.Is(err, errOldRows) {
			continue
		}
		if err == nil && old.scan != nil && old.scan != s.scan {
			old.scan.cancel()
		}
		return s, err
	}
}

// advance returns the state after old. If it fails, old is as good as it was.
func (u *update) advance(old *State) (*State, error) {
	k, err := u.keyspace(u.ctx)
	if err != nil {
		return nil, err
	}
	// The head must be taken after a scan has ended, to cover all that the scan may have read.
	scanned := old.scan != nil && old.scan.hasEnded()
	s := *old
	s.Keyspace, s.start = k, u.start
	if s.head, err = k.Changes.Head(u.ctx, k.Topic, old.head); err != nil {
		return nil, err
	}
	s.behind = u.checkProjected(s.head.Checkpoints, s.head.Now)

	changes, owes, err := u.follow(old, &s)
	switch {
	case errors.Is(err, changelog.ErrLost), errors.Is(err, errManyChanges):
		s = State{
			Keyspace: k, start: s.start, head: s.head, behind: s.behind,
			position: changelog.At(s.head), era: s.era + 1, step: s.step + 1,
		}
		changes, owes, scanned = nil, false, false
	case err != nil:
		return nil, err
	case k.Layout != old.Keyspace.Layout:
		s.Fleet, s.scan, scanned = nil, nil, false
	}
	switch {
	case !u.watched:
		s.shared, s.batches = nil, nil
	case s.shared == nil:
		s.shared = newShared()
	}
	s.addBatch(old.position, changes)

	stale := idsOf(changes)
	if s.Fleet != nil && len(stale) > mostByKey(&s) {
		s.Fleet, s.scan, scanned = nil, nil, false
	}
	if scanned {
		// A mend may just have paid what was owed. If not, the next refresh finds that out.
		stale, owes = u.adoptScan(&s, stale), false
	}
	if err := u.readRows(&s, stale); err != nil {
		return nil, err
	}
	u.planScan(&s, owes)
	return &s, nil
}

// mostByKey is how many vessels are quicker to read by their keys than the whole fleet is to load.
func mostByKey(s *State) int { return max(smallCatchUp, s.Fleet.Len()/catchUpCost) }

// follow moves s to its head, and returns the changes on the way. It also reports whether a routine rewrite is waiting.
// The error is ErrLost if the follower had better start afresh.
func (u *update) follow(old, s *State) (changes []store.Change, owes bool, err error) {
	hasFleet, hasFeeds := old.Fleet != nil || old.scan != nil, old.shared != nil && u.watched
	if !hasFleet && !hasFeeds || old.Keyspace.ID != s.Keyspace.ID {
		return nil, false, changelog.ErrLost
	}
	if old.scan != nil && old.scan.hasEnded() && errors.Is(old.scan.err, changelog.ErrLost) {
		return nil, false, old.scan.err
	}
	if err := old.position.CheckNotAhead(s.head); err != nil {
		return nil, false, err
	}
	// After a pause, a replay may have ended long ago, so its vessels cannot wait any longer.
	s.position, owes = old.position.Next(s.head, hasFleet && s.head.Now.Sub(old.head.Now) < MendWithin)
	most := math.MaxInt32
	if old.Fleet != nil && !hasFeeds {
		most = mostByKey(old)
	}
	found, visits := changeSet{}, 0
	err = changelog.Between(u.ctx, s.Keyspace.Changes, old.position, s.position, s.head, func(c store.Change) error {
		found.add(c)
		visits++
		// A long log is slow to read, however few vessels it names.
		if len(found) > most || visits/8 > most {
			return errManyChanges
		}
		return nil
	})
	return found.sorted(), owes, err
}

// readRows brings the fleet up to date with the stale vessels. With no fleet, it reads the rows that feeds need.
func (u *update) readRows(s *State, stale []uuid.UUID) error {
	var ids []uuid.UUID
	switch {
	case s.Fleet != nil:
		ids = stale
	case s.shared != nil:
		ids = s.shared.missing(stale, u.asked)
	}
	var rows map[uuid.UUID]projection.Vessel
	if len(ids) > 0 {
		var err error
		if rows, err = s.Keyspace.Rows.Vessels(u.ctx, ids); err != nil {
			return err
		}
		if err := u.checkRead(u.ctx, s); err != nil {
			return err
		}
	}
	if s.Fleet != nil {
		gone := slices.DeleteFunc(ids, func(id uuid.UUID) bool { return rows[id].UUID == id })
		s.Fleet.Apply(slices.Collect(maps.Values(rows)), gone)
		if s.shared != nil {
			s.shared.dropRows()
		}
		return nil
	}
	if s.shared != nil {
		s.shared.replaceRows(stale, ids, rows)
	}
	if s.scan != nil {
		for _, id := range stale {
			s.scan.changed[id] = true
		}
	}
	return nil
}

// checkRead must follow each read of rows. It fails if the rows may be older than the state's head, because readers
// have left the keyspace or the keyspace has lost writes.
func (f *Follower) checkRead(ctx context.Context, s *State) error {
	now, err := f.keyspace(ctx)
	if err != nil {
		return err
	}
	if now.ID != s.Keyspace.ID {
		return errOldRows
	}
	err = changelog.CheckNotGoneBack(ctx, s.Keyspace.Changes, s.Keyspace.Topic, s.head)
	if errors.Is(err, changelog.ErrLost) {
		return errOldRows
	}
	return err
}
