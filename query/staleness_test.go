package query_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/twin"
	"github.com/vesselprojector/vessel-projector/internal/read/reader"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/query"
)

func TestReaderSeesTheFirstProjectorAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // so that no time passes
		ctx, cluster := t.Context(), twin.NewCluster()
		cluster.Create("vessel", 0)
		db := reader.Wrap[query.DB](reader.New(cluster.Connect(), "vessel", true))
		if _, err := db.Staleness(ctx); !errors.Is(err, query.ErrNeverProjected) {
			t.Fatalf("before any projector: %v", err)
		}

		k, err := cluster.Connect().Open(ctx, "vessel")
		if err != nil {
			t.Fatal(err)
		}
		checkpoint := store.Checkpoint{Position: topic.Position{Next: 1}, CurrentAt: time.Now().Add(-time.Second), Stamp: 1}
		if err := errors.Join(k.Claim(ctx, "ours"), k.Checkpoints.Store(ctx, "ours", map[int]store.Checkpoint{0: checkpoint})); err != nil {
			t.Fatal(err)
		}

		if age, err := db.Staleness(ctx); err != nil || age != time.Second {
			t.Errorf("staleness: got %v, %v", age, err)
		}
		if err := db.WaitFor(ctx, events.Receipt{Topic: "theirs"}); !errors.Is(err, query.ErrInvalid) {
			t.Errorf("a receipt of another topic: %v", err)
		}
	})
}
