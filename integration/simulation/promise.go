package simulation

import (
	"context"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/store"
)

// A record is promised once the checkpoints have passed it in every keyspace
// that readers may be using, or a wait for it has returned. From then on every
// new read must reflect it, in any process, and after a switch too.

// promisedBefore returns the records that a read must reflect if it began at t.
func promisedBefore(t time.Time) func(*record) bool {
	return func(r *record) bool { return !r.promisedAt.IsZero() && r.promisedAt.Before(t) }
}

func (r *record) promise() {
	if r.promisedAt.IsZero() {
		r.promisedAt = time.Now()
	}
}

// hasExactClocks reports whether every process knows Cassandra's time. Readers go
// by it in the seconds after a switch, so otherwise only checkpoints make promises then.
func (w *world) hasExactClocks() bool { return w.maxSkew == 0 }

// confirm follows a wait that has returned.
func (w *world) confirm(r *record) {
	if w.hasExactClocks() {
		r.promise()
	}
}

// isPassedForReaders counts a keyspace that they have just left, as some may not know yet.
func (w *world) isPassedForReaders(r *record) bool {
	for _, k := range w.keyspaces {
		if (k == w.inUse || time.Since(k.leftAt) < store.FollowWithin) && !k.hasPassed(r) {
			return false
		}
	}
	return true
}

func (w *world) makePromises() {
	for _, v := range w.vessels {
		for _, r := range v.records {
			if w.isPassedForReaders(r) {
				r.promise()
			}
		}
	}
}

// withdrawPromises takes back those that the checkpoints do not bear out.
func (w *world) withdrawPromises() {
	for _, v := range w.vessels {
		for _, r := range v.records {
			if !w.isPassedForReaders(r) {
				r.promisedAt = time.Time{}
			}
		}
	}
}

// notePointer follows whatever may have moved the readers.
func (w *world) notePointer() {
	k := w.keyspace(must(w.cluster.Connect().Pointers(context.Background()))[homeName])
	if k == w.inUse {
		return
	}
	w.notef("readers", "are sent to %s", k.Name)
	w.inUse.leftAt, w.inUse = time.Now(), k
	if !w.hasExactClocks() {
		w.withdrawPromises()
	}
	w.after(store.FollowWithin, w.makePromises)
}
