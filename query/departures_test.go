package query_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/query"
)

func TestQ5RefusesAWindowThatALongerTTLHasYetToFill(t *testing.T) {
	inSite(t, 1, func(t *testing.T, s *site) {
		s.Config.Keyspace = "blue"
		s.Must(s.Keyspace().Catalog.SetRaisedTTL(t.Context(), store.RaisedTTL{Before: 2 * time.Hour, At: time.Now()}))
		for _, db := range []*query.DB{s.open(true), s.open(true).Cached(time.Second)} {
			departures := db.Center("brest").Departures("NOOSL")
			if page, err := departures.Within(2*time.Hour).Page(t.Context(), 5, ""); err != nil || len(page.Vessels) != 1 {
				t.Errorf("within the old TTL: %+v, %v", page, err)
			}
			for _, list := range []query.Departures{departures, departures.Within(3 * time.Hour)} {
				if _, err := list.Page(t.Context(), 5, ""); !errors.Is(err, query.ErrInvalid) || !strings.Contains(err.Error(), "replay") {
					t.Errorf("beyond it: %v", err)
				}
			}
		}
	})
}
