package lifecycle_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/lifecycle"
	"github.com/vesselprojector/vessel-projector/internal/memory"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

func TestRetireWaitsForReadersAndProjectorsToLeave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cluster := t.Context(), memory.NewCluster()
		client, old := cluster.Connect(), emptyKeyspace(t, cluster, "old")
		emptyKeyspace(t, cluster, "new")
		emptyKeyspace(t, cluster, "older")
		id := putVessel(t, old, events.AllCenters)
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		must(old.Claim(ctx, "events"))
		retire := func(refusal string) {
			t.Helper()
			k, err := client.Open(ctx, "old")
			must(err)
			err = lifecycle.Retire(ctx, client, k)
			rows, _ := old.Rows.Vessels(ctx, []uuid.UUID{id})
			if kept := refusal != ""; kept != (err != nil) || kept != (len(rows) == 1) || kept && !strings.Contains(err.Error(), refusal) {
				t.Fatalf("want the refusal %q; got %v, and %d rows", refusal, err, len(rows))
			}
		}
		retire("readers of old")
		must(client.PointReaders(ctx, "old", "new"))
		must(client.PointReaders(ctx, "older", "old"))
		retire("readers of older")
		if err := lifecycle.CheckRebuildable(ctx, client, "old", &store.Keyspace{}); err == nil {
			t.Error("a keyspace with readers may be rebuilt over")
		}
		must(lifecycle.CheckRebuildable(ctx, client, "older", old))
		must(lifecycle.CheckRebuildable(ctx, client, "newest", old))
		must(client.PointReaders(ctx, "older", "new"))

		running, stop := context.WithCancel(ctx)
		go func() {
			for fault.Sleep(running, store.Heartbeat) == nil {
				_ = old.Checkpoints.Store(running, "events", map[int]store.Checkpoint{0: {SeenAt: time.Now(), Stamp: time.Now().UnixMicro()}})
			}
		}()
		retire("still running")
		stop()
		retire("")
		if record, err := old.Catalog.Reload(ctx); err != nil || record.Readers != "new" || record.CopyingFrom != "" || record.ID == old.ID {
			t.Errorf("the record is %+v (%v)", record, err)
		}
	})
}

func emptyKeyspace(t *testing.T, cluster *memory.Cluster, name string) *store.Keyspace {
	t.Helper()
	cluster.Create(name, 0)
	k, err := cluster.Connect().Open(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	return k
}

func putVessel(t *testing.T, k *store.Keyspace, visibility events.Visibility) uuid.UUID {
	t.Helper()
	v := projection.Vessel{UUID: uuid.New(), Name: "Ada", Category: "cargo", CreationCenter: "oslo", Visibility: visibility}
	if _, err := k.Rows.Write(t.Context(), []projection.Plan{{ID: v.UUID, Stamp: 1, Vessel: v, Puts: k.Keys(v)}}); err != nil {
		t.Fatal(err)
	}
	return v.UUID
}
