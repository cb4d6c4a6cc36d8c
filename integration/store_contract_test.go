package integration_test

import (
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/cassandra"
	"github.com/vesselprojector/vessel-projector/integration/contract"
	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

func TestStoreContract(t *testing.T) {
	s := harness.New(t)
	other := s.Sibling()
	s.OK("migrate", "--indexing", "tables")
	other.Migrate()
	cluster, err := cassandra.New(cassandra.Config{Hosts: s.Hosts})
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	contract.RunStore(t, cluster, s.Keyspace, other.Keyspace)
}

func TestASwitchIsSeenAfterItsWriteBegan(t *testing.T) {
	s := harness.New(t)
	s.Migrate()
	cluster, err := cassandra.New(cassandra.Config{Hosts: s.Hosts})
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	open := func() *store.Keyspace {
		k, err := cluster.Open(t.Context(), s.Keyspace)
		if err != nil {
			t.Fatal(err)
		}
		return k
	}
	if _, err := open().Catalog.MoveReaders(t.Context(), s.Keyspace, "second"); err != nil {
		t.Fatal(err)
	}
	if k := open(); !k.SwitchSeenAt.After(k.SwitchedAt) || k.SwitchSeenAt.After(k.Now()) {
		t.Errorf("a switch began at %v, and was seen at %v", k.SwitchedAt, k.SwitchSeenAt)
	}
	// An earlier release only moves the pointer, and so does a switch that is killed.
	s.CQL(`UPDATE %s.keyspace_record SET readers_keyspace = 'third' WHERE singleton = true IF EXISTS`)
	if k := open(); k.SwitchSeenAt.Sub(k.SwitchedAt) != 5*time.Second || k.SwitchedFrom != "" {
		t.Errorf("an unrecorded switch from %q began at %v, and was seen at %v", k.SwitchedFrom, k.SwitchedAt, k.SwitchSeenAt)
	}
}
