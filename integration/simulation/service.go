package simulation

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/read/changelog"
	"github.com/vesselprojector/vessel-projector/internal/read/follower"
	"github.com/vesselprojector/vessel-projector/internal/read/reader"
	"github.com/vesselprojector/vessel-projector/query"
)

// service is a process that embeds package query. Its requests meet delays and faults.
type service struct {
	*process
	db *query.DB
}

// superviseService is supervise for a service, which starts with an empty replica each time.
func (w *world) superviseService(name string, run func(service) error) {
	w.supervise(name, w.home, func(p *process) error {
		p.readsOnly = true
		s := service{p, reader.Wrap[query.DB](reader.New(p.config.Cluster, homeName, true))}
		defer s.db.Close()
		return run(s)
	})
}

var everyRead = slices.Concat([]read{listByName}, otherLists, searches)

// serve makes all kinds of reads until the run is healed. Its replica must then equal the tables.
func (w *world) serve(d dice, name string) {
	w.superviseService(name, func(s service) error {
		s.read(searchAll, pick(d, centers...), 0, promisedBefore(time.Now()))
		for s.sleepUnlessHealed(d.upTo(s.readPause(d))) {
			maxAge := pick(d, 0, 0, 50*time.Millisecond, time.Second)
			if d.chance(0.25) {
				s.waitAndRead(d)
			} else {
				s.read(pick(d, everyRead...), pick(d, centers...), maxAge, promisedBefore(time.Now().Add(-maxAge)))
			}
			if s.ctx.Err() != nil {
				return s.ctx.Err()
			}
		}
		s.awaitEqual("the replica", "", func() (answer, error) { return collect(s.db.Cached(0).Unrestricted().List().All(s.ctx)) })
		return s.ctx.Err()
	})
}

func (w *world) readPause(d dice) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case time.Now().Before(w.busyUntil):
		return 100 * time.Millisecond
	case w.stormy() && d.chance(0.8):
		return w.storm / 6
	}
	return 3 * time.Second
}

// read makes one read, which may fail but must not be wrong. A maxAge of 0 is not cached.
func (s service) read(r read, center string, maxAge time.Duration, required func(*record) bool) {
	db := s.db
	if maxAge > 0 {
		db = db.Cached(maxAge)
	}
	got, err := r.run(s.ctx, db.Center(center))
	s.step(func() {
		s.notef(s.name, "%s as %s, cached for %s, gives %v, %v", r.name, center, maxAge, got, err)
		if errors.Is(err, errWrongAnswer) {
			s.failf("%s: %s: %w", s.name, r.name, err)
		}
		// The replica has no rows that are on their way from one key to another.
		e := expectation{read: r, center: center, required: required, mayMissMoved: r.list != nil && maxAge == 0}
		for _, v := range s.vessels {
			if err == nil && !v.tampered {
				s.checkVessel(s.name, e, v, got[v.id])
			}
		}
	})
}

// waitAndRead waits for the latest event, which even a cached read must then reflect.
func (s service) waitAndRead(d dice) {
	var awaited *record
	var receipt events.Receipt
	var restarts int
	s.step(func() {
		awaited, restarts = s.latest, s.restarts
		if awaited != nil {
			receipt = s.receiptOf(awaited)
		}
	})
	if awaited == nil {
		return
	}
	ctx, cancel := context.WithTimeout(s.ctx, 500*time.Millisecond)
	defer cancel()
	err := s.db.WaitFor(ctx, receipt)
	if err != nil && !errors.Is(err, query.ErrDeadLetter) {
		return
	}
	s.step(func() {
		s.notef(s.name, "has waited for %s: %v", receipt, err)
		if s.restarts != restarts {
			return
		}
		s.confirm(awaited)
		if awaited.isRefused() != (err != nil) {
			s.failf("%s: the wait for %s gives %v", s.name, receipt, err)
		}
	})
	s.read(searchAll, pick(d, centers...), time.Hour, func(r *record) bool { return r == awaited && s.restarts == restarts && !r.promisedAt.IsZero() })
}

func (w *world) receiptOf(r *record) events.Receipt {
	return events.Receipt{Topic: w.logs[r.Topic].name, Partition: int(r.Partition), Offset: r.Offset, Recorded: r.publishedAt.UnixMilli()}
}

// awaitEqual demands that a copy of the fleet come to equal the healed tables.
// The copy is that of a center, or of every vessel if center is empty.
func (s service) awaitEqual(what, center string, current func() (answer, error)) {
	// Readers find the rows of a killed replay by the clock, so a wrong one delays that.
	patience := 3 * changelog.SilentAfter
	if s.maxSkew > time.Second {
		patience += changelog.LandedAfter + 2*s.maxSkew
	}
	e := expectation{read: read{name: what, holds: always}, center: center, required: func(*record) bool { return true }}
	began := time.Now()
	for pause := 100 * time.Millisecond; ; pause += pause / 2 {
		got, err := current()
		equal := err == nil
		s.step(func() {
			for _, v := range s.vessels {
				if err != nil || !s.canKnow(v) || e.allows(v, got[v.id]) {
					continue
				}
				equal = false
				// Only drift may wait for the check that follows a replay.
				if waited := time.Since(began); waited > patience && (!v.tampered || waited > patience+follower.MendWithin) {
					s.checkVessel(s.name, e, v, got[v.id])
				}
			}
			if err != nil && time.Since(began) > patience {
				s.failf("%s: %s cannot be read after the faults have ended: %w", s.name, what, err)
			}
		})
		if equal || fault.Sleep(s.ctx, pause) != nil {
			return
		}
	}
}

// canKnow is false for a watch that may have seen a tampered row, unless a repair
// mended that row in the watch's keyspace. Nothing else knows who saw it.
func (s service) canKnow(v *vessel) bool {
	return !s.watches || !v.tampered || v.repaired && s.home.leftAt.IsZero()
}

// readSlowly reads lists with long pauses, so that they outlast a switch and a
// retirement. Each may fail, but must not be short, nor show old rows.
func (w *world) readSlowly(d dice) {
	w.superviseService("slow", func(s service) error {
		for s.sleepUnlessHealed(d.upTo(time.Second)) {
			s.listSlowly(d)
			if s.ctx.Err() != nil {
				return s.ctx.Err()
			}
		}
		return nil
	})
}

func (s service) listSlowly(d dice) {
	db, maxAge := s.db, pick(d, 0, 0, time.Second)
	if maxAge > 0 {
		db = db.Cached(maxAge)
	}
	whole := expectation{read: pick(d, listAll, listAll, listByName), center: pick(d, centers...), mayMissMoved: true}
	whole.required = promisedBefore(time.Now().Add(-maxAge))
	next, got := whole, answer{}
	s.step(func() {
		s.notef(s.name, "begins %s as %s, cached for %s", whole.name, whole.center, maxAge)
		s.landed = nil
		if maxAge == 0 && whole.name == listAll.name && d.chance(0.3) {
			s.freezeAtNextAnswer(d.upTo(40 * time.Second))
		}
	})
	for row, err := range whole.list(db.Center(whole.center)).All(s.ctx) {
		s.step(func() {
			s.notef(s.name, "gets %v, %v", row, err)
			if err != nil {
				return
			}
			if err := got.add(row); err != nil {
				s.failf("%s: %s: %w", s.name, whole.name, err)
			}
			if v := s.vessel(row.UUID); !v.tampered {
				s.checkVessel(s.name, next, v, got[v.id])
			}
		})
		if err != nil {
			return
		}
		paused := time.Now()
		s.sleepUnlessHealed(d.upTo(pick(d, 3*time.Second, 10*time.Second, time.Minute)))
		if time.Since(paused) > reader.KeepRowsFor {
			next.required = promisedBefore(time.Now().Add(-maxAge))
		}
	}
	s.step(func() {
		for _, v := range s.vessels {
			if _, listed := got[v.id]; !listed && !v.tampered {
				s.checkVessel(s.name, whole, v, model.Vessel{})
			}
		}
	})
}
