package simulation

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// The values in the traffic. They are few, so that writes meet at the same keys.
var (
	names      = []string{"Ål", "Ana", "Ø a", "Ivy"}
	centers    = []string{"oslo", "brest"}
	categories = []string{"cargo", "cargo", "cargo", "ferry"}
	ports      = []string{"NOOSL", "FRBES"}
	attributes = []map[string]string{nil, nil, {"imo": "9074729"}, {"imo": "9176187", "flag": "MT"}}
)

const (
	foreignType    = "berth.booked"
	producerSource = "/"
)

func (w *world) produce() {
	d := w.dice("traffic")
	count := len(w.vessels) * (3 + d.IntN(4))
	// A refused hide is dated by its record, so only events of about that time can undo it.
	start := epoch.Add(-pick(d, time.Hour, 0))
	for i := range count {
		// Many come in bursts, and so share a round.
		if !w.sleep(d.upTo(pick(d, 0, 20*time.Millisecond, 5*w.storm/time.Duration(count)))) {
			return
		}
		v, first := pick(d, w.vessels...), i < len(w.vessels)
		if first {
			v = w.vessels[i]
		}
		e := randomEvent(d, v, first && d.chance(0.9))
		// It is mostly later than those before it, and often at the same time as another.
		e.ID, e.Time = fmt.Sprint(i), start.Add(time.Duration(i/2-pick(d, 0, 0, 0, 1, 5))*time.Second)
		w.step(func() { w.send(d, e) })
	}
}

func randomEvent(d dice, v *vessel, create bool) model.Event {
	e := model.Event{Vessel: v.id}
	e.Type = pick(d, model.Created, model.Created, model.Departed, model.Departed, model.Departed,
		model.VisibilityChanged, model.VisibilityChanged, model.VisibilityChanged, model.Deleted)
	if create {
		e.Type = model.Created
	}
	switch e.Type {
	case model.Created:
		e.Name, e.Category, e.Center = pick(d, names...), pick(d, categories...), pick(d, centers...)
		e.Visibility = pick(d, model.Public, model.Public, model.Public, model.Restricted)
		e.Attributes = pick(d, attributes...)
	case model.VisibilityChanged:
		e.Visibility = pick(d, model.Public, model.Restricted)
	case model.Departed:
		e.Correction = d.chance(0.25)
		if !e.Correction || d.chance(0.7) {
			e.Port, e.DepartedAt = pick(d, ports...), epoch.Add(-pick[time.Duration](d, 2, 3, 4, 5, 48)*time.Hour)
		}
	}
	if v.secret && e.Visibility == model.Public {
		e.Visibility = model.Restricted
	}
	return e
}

// send publishes an event as an upstream producer might: well, badly or not at all.
func (w *world) send(d dice, e model.Event) {
	partition := w.partitionOf(e)
	if d.chance(0.3) { // a producer with another partitioner
		partition = d.IntN(len(w.presentLog().partitions))
	}
	r := &record{Record: model.Record{Event: e}, source: producerSource}
	switch d.IntN(20) {
	case 0: // aborted
		r.Event = model.Event{}
	case 1:
		e.Type = foreignType
		r.Event, r.value = model.Event{}, encode(e, producerSource)
	case 2: // it has no source
		r.RefusedAt, r.source, r.value = recordTime(), "", encode(e, "")
	case 3: // its clock is far ahead
		e.Time = time.Now().Add(time.Hour)
		r.RefusedAt, r.value = recordTime(), encode(e, producerSource)
	default:
		r.value = encode(e, producerSource)
	}
	w.publish(partition, r)
}

func (w *world) partitionOf(e model.Event) int {
	return int(e.Vessel[0]) % len(w.presentLog().partitions)
}

// recordTime is the timestamp that a broker would give a record now.
func recordTime() time.Time { return time.Now().Truncate(time.Millisecond) }

// publish appends a record to the present topic. One with no value is aborted.
func (w *world) publish(partition int, r *record) {
	l := w.presentLog()
	r.Topic, r.Partition, r.Offset, r.publishedAt = l.number, int32(partition), int64(len(l.partitions[partition])), time.Now()
	l.partitions[partition] = append(l.partitions[partition], r)
	if r.value == nil {
		w.notef("producer", "%s/%d/%d is aborted", l.name, partition, r.Offset)
		l.Skip(partition, 1)
		return
	}
	w.notef("producer", "%s/%d/%d is %s", l.name, partition, r.Offset, r.value)
	l.Append(partition, topic.Record{Timestamp: recordTime(), Key: []byte(r.Vessel.String()), Value: r.value})
	if r.Type != "" {
		v := w.vessel(r.Vessel)
		v.records, w.latest = append(v.records, r), r
	}
}

func encode(e model.Event, source string) []byte {
	data := must(json.Marshal(struct {
		Name       string            `json:"name,omitzero"`
		Category   string            `json:"category,omitzero"`
		Center     string            `json:"creation_center,omitzero"`
		Visibility string            `json:"visibility,omitzero"`
		Attributes map[string]string `json:"attributes,omitzero"`
		Port       string            `json:"port,omitzero"`
		DepartedAt time.Time         `json:"departed_at,omitzero"`
		Correction bool              `json:"correction,omitzero"`
	}{e.Name, e.Category, e.Center, e.Visibility, e.Attributes, e.Port, e.DepartedAt, e.Correction}))
	return fmt.Appendf(nil, `{"subject":%q,"type":%q,"time":%q,"data":%s,"id":%q,"source":%q,"specversion":"1.0"}`,
		e.Vessel, e.Type, e.Time.Format(time.RFC3339Nano), data, e.ID, source)
}
