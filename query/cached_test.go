package query_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/query"
	"github.com/vesselprojector/vessel-projector/query/querytest"
)

func cachedFleet(t testing.TB) (*query.DB, uuid.UUID) {
	fleet := make([]events.Event, 2000)
	for i := range fleet {
		created := events.Created{Name: fmt.Sprint("Ship ", i), Category: "cargo", CreationCenter: "oslo", Visibility: events.AllCenters}
		fleet[i] = events.Event{ID: "1", Source: "/test", Subject: uuid.New(), Time: time.Now(), Data: created}
	}
	return querytest.New(t, fleet...), fleet[0].Subject
}

func BenchmarkCached(b *testing.B) {
	db, id := cachedFleet(b)
	b.Run("Get", func(b *testing.B) {
		for b.Loop() {
			if _, err := db.Cached(time.Second).Center("oslo").Get(b.Context(), id); err != nil {
				b.Fatal(err)
			}
		}
	})
	for _, name := range []string{"Q1", "Q3", "Q4"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := lists[name](db.Cached(time.Second).Center("oslo")).Page(b.Context(), 50, ""); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
