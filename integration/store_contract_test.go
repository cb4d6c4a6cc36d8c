package integration_test

import (
	"testing"

	"github.com/vesselprojector/vessel-projector/cassandra"
	"github.com/vesselprojector/vessel-projector/integration/contract"
	"github.com/vesselprojector/vessel-projector/integration/harness"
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
