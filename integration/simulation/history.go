package simulation

import (
	"math/bits"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/integration/twin"
)

// log is a topic, and what the simulation has published to it.
type log struct {
	*twin.Topic
	name       string
	number     int         // of topics before it
	partitions [][]*record // by offset
	trimmed    bool
}

func (w *world) addLog(name string, partitions int) *log {
	l := &log{Topic: twin.NewTopic(name, partitions), name: name, number: len(w.logs), partitions: make([][]*record, partitions)}
	w.logs = append(w.logs, l)
	return l
}

func (w *world) presentLog() *log { return w.logs[len(w.logs)-1] }

// record is what one offset holds. It has no event if it was aborted, or is someone else's.
type record struct {
	model.Record
	value       []byte
	source      string   // set only by the producer
	command     *command // that published it; nil for a producer
	publishedAt time.Time
	// promisedAt is when every new read had to start reflecting it. It is zero
	// before then, and again if Cassandra loses those writes.
	promisedAt time.Time
}

func (r *record) isRefused() bool { return !r.RefusedAt.IsZero() }

// vessel is one vessel's records, in the order that they were published.
type vessel struct {
	id      uuid.UUID
	secret  bool // no producer makes it public
	records []*record
	// tampered says that its rows were once written behind the projector's back,
	// and repaired that a repair then rewrote its row in vessels_by_uuid.
	tampered, repaired bool

	states map[subset]model.Vessel
}

// subset is some of a vessel's records, with a bit for each.
type subset uint64

func (s subset) count() int { return bits.OnesCount64(uint64(s)) }

func newVessel(d dice, i int) *vessel {
	id := uuid.UUID{0: byte(i + 1), 6: 0x40, 8: 0x80, 15: byte(d.Uint32())}
	return &vessel{id: id, secret: d.chance(0.15), states: map[subset]model.Vessel{}}
}

func (w *world) vessel(id uuid.UUID) *vessel { return w.vessels[id[0]-1] }

func (v *vessel) all() subset { return 1<<len(v.records) - 1 }

func (v *vessel) where(keep func(*record) bool) (s subset) {
	for i, r := range v.records {
		if keep(r) {
			s |= 1 << i
		}
	}
	return s
}

// state returns what the model makes of those records. It is zero for no vessel.
func (v *vessel) state(s subset) model.Vessel {
	state, known := v.states[s]
	if !known {
		records := make([]model.Record, 0, len(v.records))
		for i, r := range v.records {
			if s>>i&1 == 1 {
				records = append(records, r.Record)
			}
		}
		state, _ = model.VesselOf(records)
		v.states[s] = state
	}
	return state
}

// couldBe reports whether a state that fits follows from all the required
// records and any of the others. So once a hide is required, only a reveal that
// outranks it can show the vessel again.
func (v *vessel) couldBe(required func(*record) bool, fits func(model.Vessel) bool) bool {
	least := v.where(required)
	// Records are mostly applied in order, so this seldom leaves any more to try.
	for n := range len(v.records) + 1 {
		if fits(v.state(least | (1<<n - 1))) {
			return true
		}
	}
	optional := v.all() &^ least
	for some := optional; some != 0; some = (some - 1) & optional {
		if fits(v.state(least | some)) {
			return true
		}
	}
	return false
}

// wasOfferedTo reports whether any event made the vessel public, or gave it to the center.
func (v *vessel) wasOfferedTo(center string) bool {
	return slices.ContainsFunc(v.records, func(r *record) bool {
		return !r.isRefused() && (r.Visibility == model.Public || r.Center == center)
	})
}
