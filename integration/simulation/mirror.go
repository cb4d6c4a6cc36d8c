package simulation

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/watch"
)

// mirror is a copy of what one center sees, kept by a watch as its manual says.
type mirror struct {
	center  string // empty if it is unrestricted
	vessels answer // nil until it is loaded
	token   string
}

// keepMirror keeps one until the run is healed. It must then equal the tables.
// The mirror and its token outlive the process, as if they were on a disk.
func (w *world) keepMirror(d dice, name string) {
	if w.maxSkew > store.DeadAfter {
		return // it would take the projectors for dead, and never be live
	}
	m := &mirror{center: pick(d, "", centers[0], centers[1], "hull")}
	w.superviseService(name, func(s service) error {
		s.watches = true
		ctx, stop := context.WithCancel(s.ctx)
		var checker sync.WaitGroup
		defer checker.Wait()
		defer stop()
		checked := false
		checker.Go(func() {
			defer stop()
			select {
			case <-w.healed:
			case <-ctx.Done():
				return
			}
			s.awaitEqual("the mirror", m.center, func() (answer, error) { return s.copyOf(m) })
			checked = s.ctx.Err() == nil
		})
		for ctx.Err() == nil {
			s.follow(ctx, d, m)
		}
		checker.Wait()
		if !checked {
			return errKilled
		}
		return nil
	})
}

func (s service) copyOf(m *mirror) (vessels answer, err error) {
	s.step(func() { vessels = maps.Clone(m.vessels) })
	if vessels == nil {
		return nil, errors.New("the watch is not live")
	}
	return vessels, nil
}

// follow runs one watch, from the mirror's token, until it ends or is left.
func (s service) follow(ctx context.Context, d dice, m *mirror) {
	// A watch takes its rows from the fleet in memory once that is loaded, which may happen at any point.
	if d.chance(0.3) {
		begin, cancel := context.WithTimeout(ctx, d.upTo(50*time.Millisecond))
		_, _ = searchAll.run(begin, s.db.Center(centers[0])) // other services judge such reads
		cancel()
	}
	config := watch.Config{Center: m.center, Unrestricted: m.center == "", From: m.token}
	config.OnState = func(state watch.State) {
		s.step(func() { s.notef(s.name, "is live: %t, %v", state.Live, state.Cause) })
		if state.Live && m.vessels == nil {
			s.load(ctx, m, state.Token)
		}
	}
	for change, err := range watch.Changes(ctx, s.db, config) {
		s.step(func() {
			s.notef(s.name, "as %q gets %s %v, %v", m.center, change.UUID, change.Vessel, err)
			switch {
			case err == nil:
				s.apply(m, change)
			case errors.Is(err, watch.ErrLost) && s.logBroken:
				m.vessels, m.token = nil, ""
			case ctx.Err() == nil:
				s.failf("%s ends with no fault to explain it: %w", s.name, err)
			}
		})
		if s.stormy() && d.chance(0.2) {
			s.sleep(d.upTo(2 * time.Second))
		}
		if s.stormy() && d.chance(0.1) {
			return
		}
	}
}

// load fills the mirror once the watch is live, so that no change falls between the two.
func (s service) load(ctx context.Context, m *mirror, token string) {
	for ctx.Err() == nil {
		list := s.db.Unrestricted().List().All(ctx)
		if m.center != "" {
			list = s.db.Center(m.center).List().All(ctx)
		}
		if vessels, err := collect(list); err == nil {
			s.step(func() {
				s.notef(s.name, "as %q loads %v", m.center, vessels)
				m.vessels, m.token = vessels, token
			})
			return
		}
		s.sleep(100 * time.Millisecond)
	}
}

func (s service) apply(m *mirror, change watch.Change) {
	v := s.vessel(change.UUID)
	if m.center != "" && !v.tampered && !v.wasOfferedTo(m.center) {
		s.failf("%s as %q names vessel %s, which no event made public or gave to it", s.name, m.center, v.id)
	}
	if m.center != "" && !change.Gone && !change.Vessel.VisibleTo(m.center) {
		s.failf("%s as %q shows %+v", s.name, m.center, change.Vessel)
	}
	if m.vessels == nil {
		return
	}
	m.token = change.Token
	if change.Gone {
		delete(m.vessels, v.id)
	} else {
		m.vessels[v.id] = modelOf(change.Vessel)
	}
}
