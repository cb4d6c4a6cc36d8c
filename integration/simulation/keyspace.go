package simulation

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/internal/read/reader"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
	"github.com/vesselprojector/vessel-projector/query"
)

// keyspace is the simulation's own view of one, which no fault touches.
type keyspace struct {
	*store.Keyspace
	layout model.Keyspace
	log    *log
	// passed is the next offset of each checkpoint.
	passed map[int]int64
	// torn counts the logged batches of which only a part has landed.
	torn      int
	tampered  map[*vessel]bool // until a repair
	dismissed map[*record]bool
	// building says that it may still lack the past of an earlier topic.
	building bool
	retiring bool      // its projectors have been stopped for good
	leftAt   time.Time // when readers were last switched away from it

	auditor *query.DB
	audits  int
}

func (w *world) addKeyspace(name string, layout model.Keyspace, l *log) *keyspace {
	w.cluster.CreateWith(name, projection.Layout{Indexing: projection.Indexing(layout.Indexing()), DepartureTTL: layout.DepartureTTL})
	client := w.cluster.Connect()
	k := &keyspace{
		Keyspace: must(client.Open(context.Background(), name)), layout: layout, log: l,
		passed: map[int]int64{}, tampered: map[*vessel]bool{}, dismissed: map[*record]bool{},
		auditor: reader.Wrap[query.DB](reader.New(client, name, false)),
	}
	// A first read may wait for a switch, and no time can pass during an audit.
	must(reader.Of(k.auditor).Keyspace(context.Background()))
	w.keyspaces = append(w.keyspaces, k)
	return k
}

func (w *world) closeAuditors() {
	for _, k := range w.keyspaces {
		k.auditor.Close()
	}
}

func (w *world) keyspace(name string) *keyspace {
	return w.keyspaces[slices.IndexFunc(w.keyspaces, func(k *keyspace) bool { return k.Name == name })]
}

// hasPassed reports whether the tables must reflect the record.
func (k *keyspace) hasPassed(r *record) bool {
	if r.Topic != k.log.number {
		return r.Topic < k.log.number && !k.building
	}
	return r.Offset < k.passed[int(r.Partition)]
}

func (k *keyspace) isBehind() bool {
	for partition, records := range k.log.partitions {
		if k.passed[partition] < int64(len(records)) {
			return true
		}
	}
	return false
}

func (k *keyspace) checkpoints() map[int]store.Checkpoint {
	return must(k.Checkpoints.Load(context.Background(), k.log.name))
}

func (k *keyspace) deadLetters() (all []store.DeadLetter) {
	for d, err := range k.DeadLetters.Scan(context.Background()) {
		check(err)
		all = append(all, d)
	}
	return all
}

// rows returns the vessels' tables, as the model writes them down.
func (k *keyspace) rows() model.Rows {
	all := model.Rows{}
	// A name row is wrong in a keyspace that should have none, so it is listed in any.
	everyTable := model.Keyspace{Tables: true}
	for table := range projection.ByDeparturePort + 1 {
		for page, err := range k.Rows.Scan(context.Background(), table) {
			check(err)
			for _, row := range page {
				key, cells := row.Key, modelOf(query.Vessel(row.Vessel)).Cells()
				cells["scope"] = key.Scope
				switch table {
				case projection.ByName:
					cells["initial"], cells["suffix"] = cmp.Or(key.Misfiled, projection.Initial(key.Text)), key.Text
				case projection.ByCategory:
					cells["category"] = key.Text
				case projection.ByDeparturePort:
					cells["last_departure_port"], cells["last_departure_time"] = key.Text, time.UnixMilli(key.At).UTC().Format(time.RFC3339Nano)
				}
				everyTable.Add(all, table.String(), cells)
			}
		}
	}
	return all
}

func modelOf(v query.Vessel) model.Vessel {
	m := model.Vessel{
		UUID: v.UUID, Name: v.Name, Category: v.Category, Center: v.CreationCenter, Visibility: string(v.Visibility),
		Port: v.LastDeparturePort, DepartedAt: v.LastDepartureTime,
	}
	if v.Attributes != "" {
		m.Attributes = model.AttributeText(v.Attributes.Map())
	}
	return m
}
