package query_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/twin"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/read/reader"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/query"
	"github.com/vesselprojector/vessel-projector/query/querytest"
	"github.com/vesselprojector/vessel-projector/watch"
)

func cachedFleet(t testing.TB) (*query.DB, uuid.UUID) {
	fleet := make([]events.Event, 2000)
	for i := range fleet {
		created := events.Created{Name: fmt.Sprint("Ship ", i), Category: "cargo", CreationCenter: "oslo", Visibility: events.AllCenters}
		fleet[i] = events.Event{ID: "1", Source: "/test", Subject: uuid.New(), Time: time.Now(), Data: created}
	}
	return querytest.New(t, fleet...), fleet[0].Subject
}

func TestAKeyspaceWithNoChangeLogHasTheFiveReads(t *testing.T) {
	inSite(t, 1, func(t *testing.T, s *site) {
		s.Cluster.Create("blue", 0)
		s.project("blue")
		s.Intercept(func(r twin.Request) error {
			if strings.HasPrefix(r.Name, "Changes.") {
				return fault.Errorf(store.ErrNoKeyspace, "run migrate") // as Cassandra's adapter does
			}
			return nil
		})
		db := reader.Wrap[query.DB](reader.New(s.Client, "blue", true))
		defer db.Close()
		for name, list := range lists {
			if page, err := list(db.Center("brest")).Page(t.Context(), 5, ""); err != nil || len(page.Vessels) != 1 {
				t.Errorf("%s: %+v, %v", name, page, err)
			}
		}
		_, err := db.Center("brest").Search(t.Context(), query.Search{})
		s.Refused(err, "migrate")
		s.Refused(s.get(db.Cached(time.Second), s.vessels[0]), "migrate")
		for _, err := range watch.Changes(t.Context(), db, watch.Config{Center: "brest"}) {
			s.Refused(err, "migrate")
		}
	})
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
