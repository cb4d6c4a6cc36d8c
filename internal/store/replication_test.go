package store_test

import (
	"errors"
	"math/bits"
	"strings"
	"testing"

	"github.com/vesselprojector/vessel-projector/internal/store"
)

// quorumsMeet tries every pair of quorums. The smaller set of replicas is part of the larger.
func quorumsMeet(a, b int) bool {
	for written := range uint(1) << a {
		for read := range uint(1) << b {
			if bits.OnesCount(written) > a/2 && bits.OnesCount(read) > b/2 && written&read == 0 {
				return false
			}
		}
	}
	return true
}

func TestReplicationMayChangeAsFarAsQuorumsMeet(t *testing.T) {
	for whole := 1; whole <= 7; whole++ {
		for now := 1; now <= 7; now++ {
			err := store.Replication{Now: store.Replicas{"a": now}, Whole: store.Replicas{"a": whole}}.Check("vessel", "a")
			if errors.Is(err, store.ErrUnfilled) == quorumsMeet(whole, now) {
				t.Errorf("from %d to %d: %v", whole, now, err)
			}
		}
	}
}

func TestOnlyTheWritersReplicasMustBeFilled(t *testing.T) {
	type replicas = store.Replicas
	for name, c := range map[string]struct {
		whole, now replicas
		cure       string
	}{
		"another is added":       {replicas{"a": 3}, replicas{"a": 3, "b": 3}, ""},
		"another is raised":      {replicas{"a": 3, "b": 1}, replicas{"a": 3, "b": 3}, ""},
		"one count for all":      {replicas{store.EveryDataCenter: 3}, replicas{"a": 3}, ""},
		"an earlier release":     {nil, replicas{"a": 3}, ""},
		"the writers' is new":    {replicas{"b": 1}, replicas{"a": 1, "b": 1}, `"projector migrate --replication 1 --keyspace vessel"`},
		"the counts now differ":  {replicas{"a": 1, "b": 1}, replicas{"a": 3, "b": 1}, `"projector migrate --keyspace vessel"`},
		"raised from one to all": {replicas{store.EveryDataCenter: 1}, replicas{"a": 3}, "--replication 3"},
	} {
		err := store.Replication{Now: c.now, Whole: c.whole}.Check("vessel", "a")
		if (err == nil) != (c.cure == "") || err != nil && !strings.Contains(err.Error(), c.cure) {
			t.Errorf("%s: want the cure %s, got %v", name, c.cure, err)
		}
	}
}
