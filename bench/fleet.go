package main

import (
	"encoding/binary"
	"iter"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
)

// vessel is a whole row. Equal rows compare equal with ==.
type vessel struct {
	ID         uuid.UUID  `json:"uuid"`
	Name       string     `json:"name"`
	Category   string     `json:"category"`
	Visibility string     `json:"visibility"`
	Center     string     `json:"creation_center"`
	Port       string     `json:"last_departure_port,omitempty"`
	DepartedAt time.Time  `json:"last_departure_time,omitzero"`
	Attributes attributes `json:"attributes,omitzero"`
}

const (
	public     = string(events.AllCenters)
	restricted = string(events.CreationCenterOnly)
)

func (v vessel) scope() string {
	if v.Visibility == public {
		return events.PublicScope
	}
	return v.Center
}

func (v vessel) visibleTo(center string) bool { return v.Visibility == public || v.Center == center }

func (v vessel) created() events.Created {
	return events.Created{
		Name: v.Name, Category: v.Category, CreationCenter: v.Center, Visibility: events.Visibility(v.Visibility),
		Attributes: events.NewAttributes(v.Attributes.asMap()),
	}
}

// change is one step of a workload in both its forms: the event, for the
// projector, and the row that results, for the peer.
type change struct {
	event events.Event
	after vessel
}

// fleet makes a seeded workload and keeps the rows that it should leave. It
// changes rows directly, in order, and so shares no merging with the product.
// Its sequences advance it, so each can be read only once.
type fleet struct {
	rand    *rand.Rand
	clock   time.Time
	events  int
	vessels []vessel
	raced   bool // each vessel has attributes
}

func newFleet(seed uint64) *fleet {
	// Every departure then lies in the past, yet within its TTL and Q5's window.
	start := time.Now().UTC().Add(-12 * time.Hour).Truncate(time.Second)
	return &fleet{rand: rand.New(rand.NewPCG(seed, 0)), clock: start}
}

// newRacedFleet is for the races against the peer.
func newRacedFleet(seed uint64) *fleet {
	f := newFleet(seed)
	f.raced = true
	return f
}

func (f *fleet) emit(v vessel, data events.Data) change {
	f.events++
	e := events.Event{ID: strconv.Itoa(f.events), Source: "/centers/" + v.Center, Subject: v.ID, Time: f.clock, Data: data}
	f.clock = f.clock.Add(time.Millisecond)
	return change{e, v}
}

func (f *fleet) create(category string) change {
	v := vessel{Name: shipName(f.rand), Category: category, Center: pick(f.rand, centers), Visibility: public}
	binary.BigEndian.PutUint64(v.ID[:8], f.rand.Uint64())
	binary.BigEndian.PutUint64(v.ID[8:], f.rand.Uint64())
	v.ID[6], v.ID[8] = v.ID[6]&0x0f|0x40, v.ID[8]&0x3f|0x80 // version 4
	if f.rand.IntN(5) == 0 {
		v.Visibility = restricted
	}
	if f.raced {
		v.Attributes = attributes{imoNumber(len(f.vessels)), strconv.Itoa(200_000_000 + len(f.vessels)), pick(f.rand, ports)[:2]}
	}
	f.vessels = append(f.vessels, v)
	return f.emit(v, v.created())
}

func (f *fleet) depart(v *vessel) change {
	v.Port, v.DepartedAt = pick(f.rand, ports), f.clock
	return f.emit(*v, events.DepartureRecorded{Port: v.Port, DepartedAt: v.DepartedAt})
}

func (f *fleet) flipVisibility(v *vessel) change {
	if v.Visibility == public {
		v.Visibility = restricted
	} else {
		v.Visibility = public
	}
	return f.emit(*v, events.VisibilityChanged{Visibility: events.Visibility(v.Visibility)})
}

func (f *fleet) rename(v *vessel) change {
	v.Name = shipName(f.rand)
	return f.emit(*v, v.created())
}

// creations adds n cargo vessels. Only cargo shows its departures, so with
// any other category the projector could skip work that the peer does.
func (f *fleet) creations(n int) iter.Seq[change] {
	return times(n, func(int) change { return f.create("cargo") })
}

// register adds n vessels of all categories.
func (f *fleet) register(n int) iter.Seq[change] {
	return times(n, func(int) change { return f.create(pick(f.rand, categories)) })
}

// departures gives one departure to each of the first n cargo vessels.
func (f *fleet) departures(n int) iter.Seq[change] {
	return f.changeEach(n, func(v vessel) bool { return v.Category == "cargo" }, f.depart)
}

func (f *fleet) renames(n int) iter.Seq[change] {
	return f.changeEach(n, func(vessel) bool { return true }, f.rename)
}

func (f *fleet) hides(n int) iter.Seq[change] {
	return f.changeEach(n, func(v vessel) bool { return v.Visibility == public }, f.flipVisibility)
}

// changeEach changes the first n vessels that fit.
func (f *fleet) changeEach(n int, fits func(vessel) bool, apply func(*vessel) change) iter.Seq[change] {
	var chosen []*vessel
	for i, v := range f.vessels {
		if fits(v) {
			chosen = append(chosen, &f.vessels[i])
		}
	}
	return times(min(n, len(chosen)), func(i int) change { return apply(chosen[i]) })
}

// history yields total events for a new fleet of n: every Created, then the
// vessels in turn, which puts one vessel's events as far apart as can be.
func (f *fleet) history(n, total int) iter.Seq[change] {
	return times(total, func(i int) change {
		if i < n {
			return f.create("cargo")
		}
		switch v, percent := &f.vessels[i%n], f.rand.IntN(100); {
		case percent < 90:
			return f.depart(v)
		case percent < 98:
			return f.flipVisibility(v)
		default:
			return f.rename(v)
		}
	})
}

func times(n int, next func(i int) change) iter.Seq[change] {
	return func(yield func(change) bool) {
		for i := range n {
			if !yield(next(i)) {
				return
			}
		}
	}
}
