package query_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/integration/twin"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/read/reader"
)

func TestConfirmationsShareALookThatBeganAfterThem(t *testing.T) {
	inSite(t, 1, func(t *testing.T, s *site) {
		s.Cluster.Create("blue", 0)
		s.project("blue")
		var looks atomic.Int64
		client := s.Cluster.Connect()
		client.Network = func(ctx context.Context, r twin.Request) error {
			looks.Add(1)
			r.Parts[0]()
			return fault.Sleep(ctx, 10*time.Millisecond)
		}
		db := reader.New(client, "blue", true)
		defer db.Close()
		k, err := db.Keyspace(t.Context())
		s.Must(err)
		looks.Store(0)
		var all sync.WaitGroup
		for range 100 {
			all.Go(func() {
				began := time.Now()
				if ok, err := db.Confirmed(t.Context(), k); !ok || err != nil || time.Since(began) == 0 {
					t.Errorf("got %t, %v after %s", ok, err, time.Since(began))
				}
			})
		}
		all.Wait()
		if n := looks.Load(); n > 12 {
			t.Errorf("%d looks", n)
		}
	})
}
