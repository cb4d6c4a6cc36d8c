package simulation

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/internal/memory"
	internal "github.com/vesselprojector/vessel-projector/internal/reader"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/query"
)

// reader is a service that embeds package query. Its reads take no time, so
// each sees one moment of the tables.
type reader struct {
	client    *memory.Client
	db        *query.DB
	used      atomic.Pointer[string] // the keyspace of the last request
	audits    int
	pointer   string
	pointedAt time.Time
}

func newReader(cluster *memory.Cluster) *reader {
	r := &reader{client: cluster.Connect(), pointer: home}
	r.client.Network = func(_ context.Context, request memory.Request) error {
		r.used.Store(&request.Keyspace)
		request.Parts[0]()
		return nil
	}
	r.db = (*query.DB)(internal.New(r.client, home, true))
	return r
}

func (r *reader) notePointer() {
	if now := must(r.client.Pointers(context.Background()))[home]; now != r.pointer {
		r.pointer, r.pointedAt = now, time.Now()
	}
}

// audit makes the five reads as a center. Each answer must follow from all the
// events that the checkpoints have passed, and any of the others. So once a hide
// or a deletion is passed, only a reveal or a Created that outranks it can show
// the vessel again.
func (w *world) audit(k *keyspace) {
	r, ctx := w.reader, context.Background()
	r.audits++
	db, center := r.db, centers[r.audits%len(centers)]
	if k.Name != r.pointer {
		db = (*query.DB)(internal.New(r.client, k.Name, false))
	}
	history, as := w.history(), db.Center(center)
	judge := func(read string, id uuid.UUID, got model.Vessel) {
		used := w.keyspace(*r.used.Load())
		if used != k && time.Since(r.pointedAt) > store.FollowWithin {
			w.failf("a reader still uses %s, %s after a switch", used.Name, time.Since(r.pointedAt))
		}
		if !used.tampered[id] && !used.explains(history, id, center, got) {
			w.failf("%s of %s gives %s %+v for vessel %s, with the checkpoints at %v", read, used.Name, center, got, id, used.passed)
		}
	}
	for _, id := range w.vessels {
		v, err := as.Get(ctx, id)
		if !errors.Is(err, query.ErrNotFound) {
			check(err)
		}
		judge("Get", id, modelOf(v))
	}
	turn := r.audits / len(centers)
	for _, read := range []struct {
		name string
		query.List
	}{
		{"List", as.List()}, {"ByName", as.ByName(fragment)}, {"ByCategory", as.ByCategory(categories[turn%len(categories)])},
		{"Departures", as.Departures(ports[turn%len(ports)]).List},
	} {
		for v, err := range read.All(ctx) {
			check(err)
			judge(read.name, v.UUID, modelOf(v))
		}
	}
}

// explains reports whether the center could rightly see that of a vessel. The
// zero vessel is "not found".
func (k *keyspace) explains(history []model.Record, id uuid.UUID, center string, got model.Vessel) bool {
	var passed, others []model.Record
	for _, r := range history {
		if r.Vessel == id && r.Offset < k.passed[int(r.Partition)] {
			passed = append(passed, r)
		} else if r.Vessel == id {
			others = append(others, r)
		}
	}
	for subset := range 1 << len(others) {
		applied := slices.Clip(passed)
		for i, r := range others {
			if subset>>i&1 == 1 {
				applied = append(applied, r)
			}
		}
		var want model.Vessel
		for _, v := range model.Vessels(applied) {
			if v.Visibility == model.Public || v.Center == center {
				want = v
			}
		}
		if got == want {
			return true
		}
	}
	return false
}

func modelOf(v query.Vessel) model.Vessel {
	return model.Vessel{
		UUID: v.UUID, Name: v.Name, Category: v.Category, Center: v.CreationCenter, Visibility: string(v.Visibility),
		Port: v.LastDeparturePort, DepartedAt: v.LastDepartureTime,
	}
}
