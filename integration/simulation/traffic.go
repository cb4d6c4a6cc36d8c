package simulation

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// The values in the traffic. They are few, so that writes meet at the same keys,
// and every name holds the fragment.
var (
	names      = []string{"Ål", "Ana", "Ø a"}
	centers    = []string{"oslo", "brest"}
	categories = []string{"cargo", "cargo", "cargo", "ferry"}
	ports      = []string{"NOOSL", "FRBES"}
)

const fragment = "a"

// record is what one offset holds: an event, an invalid value, or neither.
type record struct {
	event   *model.Event
	invalid []byte
	at      time.Time
}

func (w *world) produce() {
	d := w.dice("traffic")
	count := len(w.vessels) * (3 + d.IntN(4))
	for i := range count {
		// Many come in bursts, and so share a round.
		if !w.sleep(d.upTo(pick(d, 0, 20*time.Millisecond, 4*storm/time.Duration(count)))) {
			return
		}
		w.step(func() { w.publish(d, i) })
	}
}

func (w *world) publish(d dice, i int) {
	vessel, first := d.IntN(len(w.vessels)), i < len(w.vessels)
	if first {
		vessel = i
	}
	partition := vessel % len(w.records)
	if d.chance(0.3) { // a producer with another partitioner
		partition = d.IntN(len(w.records))
	}
	e := randomEvent(d, i, first && d.chance(0.9))
	e.Vessel = w.vessels[vessel]
	r, offset := record{at: time.Now()}, len(w.records[partition])
	sent := topic.Record{Timestamp: r.at, Key: []byte(e.Vessel.String())}
	switch d.IntN(16) {
	case 0:
		w.notef("producer", "%d/%d is aborted", partition, offset)
		w.topic.Skip(partition, 1)
		w.records[partition] = append(w.records[partition], r)
		return
	case 1:
		e.Type = "berth.booked"
		sent.Value = encode(e)
	case 2:
		e.Type, e.Visibility = model.VisibilityChanged, "secret"
		sent.Value = encode(e)
		r.invalid = sent.Value
	default:
		r.event, sent.Value = &e, encode(e)
	}
	w.notef("producer", "%d/%d is %s", partition, offset, sent.Value)
	w.topic.Append(partition, sent)
	w.records[partition] = append(w.records[partition], r)
}

// randomEvent is mostly later than those before it, and often at the same time as another.
func randomEvent(d dice, i int, create bool) model.Event {
	e := model.Event{ID: fmt.Sprint(i), Time: epoch.Add(-time.Hour + time.Duration(i/2-pick(d, 0, 0, 0, 1, 5))*time.Second)}
	e.Type = pick(d, model.Created, model.Created, model.Departed, model.Departed, model.Departed,
		model.VisibilityChanged, model.VisibilityChanged, model.VisibilityChanged, model.Deleted)
	if create {
		e.Type = model.Created
	}
	switch e.Type {
	case model.Created:
		e.Name, e.Category, e.Center = pick(d, names...), pick(d, categories...), pick(d, centers...)
		e.Visibility = pick(d, model.Public, model.Public, model.Public, model.Restricted)
	case model.VisibilityChanged:
		e.Visibility = pick(d, model.Public, model.Restricted, model.Restricted)
	case model.Departed:
		e.Correction = d.chance(0.25)
		if !e.Correction || d.chance(0.7) {
			e.Port, e.DepartedAt = pick(d, ports...), epoch.Add(-pick[time.Duration](d, 2, 3, 4, 5, 48)*time.Hour)
		}
	}
	return e
}

func encode(e model.Event) []byte {
	data := must(json.Marshal(struct {
		Name       string    `json:"name,omitzero"`
		Category   string    `json:"category,omitzero"`
		Center     string    `json:"creation_center,omitzero"`
		Visibility string    `json:"visibility,omitzero"`
		Port       string    `json:"port,omitzero"`
		DepartedAt time.Time `json:"departed_at,omitzero"`
		Correction bool      `json:"correction,omitzero"`
	}{e.Name, e.Category, e.Center, e.Visibility, e.Port, e.DepartedAt, e.Correction}))
	return fmt.Appendf(nil, `{"subject":%q,"type":%q,"time":%q,"data":%s,"id":%q,"source":"/","specversion":"1.0"}`,
		e.Vessel, e.Type, e.Time.Format(time.RFC3339), data, e.ID)
}

// history returns the events that have been published, trimmed ones too.
func (w *world) history() (all []model.Record) {
	for partition, records := range w.records {
		for offset, r := range records {
			if r.event != nil {
				all = append(all, model.Record{Event: *r.event, Partition: int32(partition), Offset: int64(offset)})
			}
		}
	}
	return all
}
