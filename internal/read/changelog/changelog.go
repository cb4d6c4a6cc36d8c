// Package changelog follows a keyspace's change log, which tells a reader where
// to look. The tables say what is true.
//
// A reader takes the head, then asks [Between] which vessels changed, and then
// reads their rows. In that order, it has seen all that the head's checkpoints cover.
package changelog

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

// ErrLost means that the log cannot tell what has changed. The reader must load
// the tables again.
var ErrLost = errors.New("changes were lost")

func lost(format string, args ...any) error {
	return fault.Errorf(ErrLost, "changes were lost: "+format, args...)
}

// Position is how far a reader has followed the log. Its maps are never changed.
type Position struct {
	Keyspace uuid.UUID
	At       time.Time // by the cluster's clock
	Offsets  map[int]int64
	Rewrites map[store.Series]Followed
}

// Followed is how far a reader has followed a rewrite.
type Followed struct {
	At      int64 // when the rewrite last reported, in microseconds
	Stage   int
	Written int64 // how many of its entries have all their vessels written
	// SilentAt is when this reader first found the rewrite silent, in microseconds.
	SilentAt int64 `json:",omitempty"`
}

// A rewrite that has been silent for SilentAfter may have been killed, so readers read its vessels then. Its last
// writes can land later still, because a node replays logged batches when it returns from an outage. So each reader
// reads the vessels once more, LandedAfter from when it first found the rewrite silent.
const (
	SilentAfter = 5 * time.Second
	LandedAfter = 5 * time.Minute
)

// The stages of a rewrite.
const (
	running = iota
	silent
	landed
	done
)

// next returns how far a rewrite is followed after another look at it.
func (was Followed) next(r store.Rewrite, now time.Time) Followed {
	f := Followed{At: r.At.UnixMicro(), Written: was.Written}
	switch {
	case r.Done:
		f.Stage, f.Written = done, max(was.Written, r.Entries)
	case now.Sub(r.At) <= SilentAfter:
	case was.At != f.At || was.Stage == running:
		f.Stage, f.SilentAt = silent, now.UnixMicro()
	case now.Sub(time.UnixMicro(was.SilentAt)) > LandedAfter:
		f.Stage = landed
	default:
		return was
	}
	return f
}

// mustRead reports whether a reader has vessels to read before it can move on to now.
func (was Followed) mustRead(now Followed) bool {
	return now.Written > was.Written || now.Stage != running && (now.At > was.At || now.Stage > was.Stage)
}

// At returns the position of a reader who reads the tables after taking that head.
func At(head store.Head) Position {
	p, _ := Position{}.Next(head, false)
	return p
}

// Next returns the position of a reader who has followed the log from p to a head of the same keyspace. A reader who
// puts off the routine rewrites stays where it was in those, and learns whether any of them has vessels to read.
func (p Position) Next(head store.Head, putOff bool) (next Position, owes bool) {
	next = Position{
		Keyspace: head.Keyspace, At: head.Now,
		Offsets: make(map[int]int64, len(head.Checkpoints)), Rewrites: make(map[store.Series]Followed, len(head.Rewrites)),
	}
	for partition, c := range head.Checkpoints {
		next.Offsets[partition] = c.Next
	}
	for series, r := range head.Rewrites {
		was, known := p.Rewrites[series]
		now := was.next(r, head.Now)
		if !putOff || !r.Routine {
			next.Rewrites[series] = now
			continue
		}
		owes = owes || was.mustRead(now)
		if known {
			next.Rewrites[series] = was
		}
	}
	return next, owes
}

// WithRoutine returns p, moved to where goal is in the routine rewrites that the head lists.
func (p Position) WithRoutine(goal Position, head store.Head) Position {
	p.Rewrites = maps.Clone(p.Rewrites)
	for series, followed := range goal.Rewrites {
		if head.Rewrites[series].Routine {
			p.Rewrites[series] = followed
		}
	}
	return p
}

// span is the entries of a series in (after, upTo].
type span struct {
	series      store.Series
	after, upTo int64
}

// Between visits the changes from one position to another. Neither may be ahead of the head. It may visit a vessel
// many times, on any goroutine, but makes one call at a time. If the positions are in different keyspaces, it starts
// from when the second keyspace was empty.
func Between(
	ctx context.Context, log store.ChangeReader, from, to Position, head store.Head, visit func(store.Change) error,
) error {
	if from.Keyspace != to.Keyspace {
		from = Position{}
	}
	w := walker{log: log, visit: visit, seen: map[store.Series]bool{}}
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(16)
	read := func(s span) { readers.Go(func() error { return w.walk(ctx, s) }) }
	for partition, next := range to.Offsets {
		if was := from.Offsets[partition]; was < next {
			read(span{store.Series(partition), was, next})
		}
	}
	for series, now := range to.Rewrites {
		if was := from.Rewrites[series]; was.mustRead(now) {
			read(span{series, was.Written, head.Rewrites[series].Entries})
		}
	}
	return readers.Wait()
}

// CheckNotAhead fails with [ErrLost] if the position is too old, or if its keyspace was restored or has lost its last
// writes. A position in another keyspace passes.
func (p Position) CheckNotAhead(head store.Head) error {
	if p.Keyspace != head.Keyspace {
		return nil
	}
	if head.Now.Sub(p.At) > store.ChangeRetention {
		return lost("the change log keeps only %.0f days", store.ChangeRetention.Hours()/24)
	}
	for partition, was := range p.Offsets {
		if now := head.Checkpoints[partition].Next; now < was {
			return lost("the checkpoint of partition %d has gone back from offset %d to %d", partition, was, now)
		}
	}
	for series, was := range p.Rewrites {
		at := time.UnixMicro(was.At)
		if head.Rewrites[series].At.Before(at) && head.Now.Sub(at) < store.ChangeRetention {
			return lost("the keyspace has gone back to before a replay or a repair")
		}
	}
	return nil
}

// CheckNotGoneBack fails with [ErrLost] if the keyspace is now behind an earlier head. Call it after reading rows. A
// restarted node can lose its last writes, and the projector can redo them before the next head is taken. Without
// this check, a reader would keep for good the old rows that it read in between.
func CheckNotGoneBack(ctx context.Context, log store.ChangeReader, topic string, before store.Head) error {
	now, err := log.Head(ctx, topic, before)
	if err != nil {
		return err
	}
	return At(before).CheckNotAhead(now)
}

type walker struct {
	log store.ChangeReader

	mu    sync.Mutex
	seen  map[store.Series]bool // the replays that an entry has led to
	visit func(store.Change) error
}

// walk visits a span's entries from last to first, because each entry starts where an earlier entry ends. Entries
// overlap where a partition had two owners.
func (w *walker) walk(ctx context.Context, s span) error {
	for s.upTo > s.after {
		entries, err := w.log.Entries(ctx, s.series, s.after, s.upTo)
		if err != nil {
			return err
		}
		reached := s.upTo
		for _, e := range entries {
			if e.From < reached && reached <= e.To {
				reached = e.From
				if err := w.visitEntry(ctx, e); err != nil {
					return err
				}
			}
		}
		if reached == s.upTo {
			return lost("the change log does not reach back far enough")
		}
		s.upTo = reached
	}
	return nil
}

func (w *walker) visitEntry(ctx context.Context, e store.Entry) error {
	if e.ReplayEntries > 0 && w.isFirstVisit(e.Replay) {
		if err := w.walk(ctx, span{e.Replay, 0, e.ReplayEntries}); err != nil {
			return err
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, c := range e.Changes {
		if err := w.visit(c); err != nil {
			return err
		}
	}
	return nil
}

// isFirstVisit is true once for each replay, although every partition may lead to it.
func (w *walker) isFirstVisit(replay store.Series) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	first := !w.seen[replay]
	w.seen[replay] = true
	return first
}
