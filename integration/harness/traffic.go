package harness

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/integration/model"
)

// The values in the traffic. They are few, so that rows share partitions.
var (
	Centers    = []string{"oslo", "le-havre", "Hong-Kong"}
	Categories = []string{"cargo", "cargo", "fishing", "ferry"}
	Ports      = []string{"NOOSL", "FRLEH", "HKHKG"}

	firstNames = []string{"MÆRSK", "Bømlo", "Belle", "Cœur", "Große", "Ål", "Ana", "St.  Olav"}
	lastNames  = []string{"Étoile", "Ø", "Trader", "II", "anana", "Señora"}
	// A later Created replaces them all, so a vessel's come, change and go.
	attributes = []map[string]string{nil, nil, nil, {"imo": "9074729"}, {"imo": "9176187", "flag": "MT"}, {"owner": "Ø's \"Line\""}}
)

// Traffic makes events from a seed. One goroutine may use it at a time.
type Traffic struct {
	Seed uint64
	// ForReleases leaves out attributes, and ties between a hide and a reveal.
	ForReleases bool

	random  *rand.Rand
	now     time.Time
	count   int
	waiting []model.Event
}

// NewTraffic returns a generator. Its times lie in the hours before the call.
func NewTraffic(seed uint64) *Traffic {
	return &Traffic{Seed: seed, random: rand.New(rand.NewPCG(seed, 0)), now: time.Now().UTC().Truncate(time.Second)}
}

// Fleet returns the whole histories of that many new vessels, shuffled.
func (t *Traffic) Fleet(vessels int) []model.Event {
	var events []model.Event
	for range vessels {
		events = append(events, t.history()...)
	}
	return t.shuffle(events)
}

// Next begins that many vessels, and returns a part of the events not yet
// sent. A vessel's events so come over a few calls and then cease, which
// leaves no later event to mend a write that was lost.
func (t *Traffic) Next(vessels int) []model.Event {
	t.waiting = t.shuffle(append(t.waiting, t.Fleet(vessels)...))
	keep := len(t.waiting) * 4 / 5
	events := slices.Clone(t.waiting[keep:])
	t.waiting = t.waiting[:keep]
	return events
}

// history has renames, moves, deletions, re-creations, repeats and equal
// times. One vessel in twenty gets no Created to start with.
func (t *Traffic) history() []model.Event {
	vessel := t.NewVessel()
	var events []model.Event
	if t.random.IntN(20) > 0 {
		events = append(events, t.Event(model.Created, vessel))
	}
	for range t.random.IntN(7) {
		kind := pick(t, []string{
			model.Created, model.Created, model.Departed, model.Departed, model.Departed,
			model.VisibilityChanged, model.VisibilityChanged, model.VisibilityChanged, model.Deleted,
		})
		events = append(events, t.Event(kind, vessel))
		if t.random.IntN(5) == 0 {
			events = append(events, pick(t, events))
		}
	}
	return events
}

// NewVessel returns a random UUID of version 4.
func (t *Traffic) NewVessel() (id uuid.UUID) {
	binary.BigEndian.PutUint64(id[:8], t.random.Uint64()&^0xf000|0x4000)
	binary.BigEndian.PutUint64(id[8:], t.random.Uint64()>>2|1<<63)
	return id
}

// Event returns a random event of one type, at one of a few times about an
// hour ago. One departure in eight is older than the default TTL; the others
// are from the last five hours.
func (t *Traffic) Event(kind string, vessel uuid.UUID) model.Event {
	t.count++
	e := model.Event{
		ID: strconv.Itoa(t.count), Type: kind, Vessel: vessel,
		Time: t.now.Add(-time.Hour + time.Duration(t.random.IntN(3))*time.Second + time.Duration(t.random.IntN(2))*time.Microsecond),
	}
	switch kind {
	case model.Created:
		e.Name = pick(t, firstNames) + " " + pick(t, lastNames)
		e.Category, e.Center = pick(t, Categories), pick(t, Centers)
		e.Visibility = pick(t, []string{model.Public, model.Public, model.Restricted, ""})
		if !t.ForReleases {
			e.Attributes = pick(t, attributes)
		}
	case model.VisibilityChanged:
		e.Visibility = pick(t, []string{model.Public, model.Restricted})
		if t.ForReleases && e.Visibility == model.Restricted {
			e.Time = e.Time.Add(2 * time.Microsecond)
		}
	case model.Departed:
		age := pick(t, []time.Duration{2, 2, 3, 3, 4, 4, 5, 48}) * time.Hour
		e.Port, e.DepartedAt = pick(t, Ports), t.now.Add(-age+time.Duration(t.random.IntN(2))*time.Millisecond)
	}
	return e
}

// Cargo returns the Created of a new cargo vessel from oslo, with no attributes.
func (t *Traffic) Cargo(name, visibility string) model.Event {
	e := t.Event(model.Created, t.NewVessel())
	e.Name, e.Category, e.Center, e.Visibility = name, "cargo", "oslo", visibility
	e.Attributes = nil
	return e
}

// Findable returns the events of a new vessel that every read of
// [Site.CheckReads] finds. For some seeds, a fleet has none.
func (t *Traffic) Findable() []model.Event {
	created := t.Cargo("Ana", model.Public)
	return []model.Event{created, t.Depart(created, Ports[0], time.Hour)}
}

// After returns a random event for the same vessel, a second after previous.
func (t *Traffic) After(previous model.Event, kind string) model.Event {
	e := t.Event(kind, previous.Vessel)
	e.Time = previous.Time.Add(time.Second)
	return e
}

// Hide returns an event that hides the vessel, a second after previous.
func (t *Traffic) Hide(previous model.Event) model.Event {
	e := t.After(previous, model.VisibilityChanged)
	e.Visibility = model.Restricted
	return e
}

// Depart returns a departure that long ago, told a second after previous.
func (t *Traffic) Depart(previous model.Event, port string, ago time.Duration) model.Event {
	e := t.After(previous, model.Departed)
	e.Port, e.DepartedAt = port, t.now.Add(-ago)
	return e
}

func (t *Traffic) shuffle(events []model.Event) []model.Event {
	t.random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	return events
}

func pick[T any](t *Traffic, from []T) T { return from[t.random.IntN(len(from))] }
