// Package lifecycle is a keyspace's life: migrate, status, rebuild, switch and retire.
package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/internal/write/pipeline"
)

// Status is the health of a keyspace and its topic.
type Status struct {
	At              time.Time // when Partitions were read, by the keyspace's clock
	Partitions      []store.Partition
	Lag             int64
	OpenDeadLetters int
	Replicas        int // of the keyspace
	Topic           topic.Settings
	Faults          []error // what an operator must mend
	Warning         error   // what may be a fault
}

// CheckStatus looks for faults in a keyspace, its topic and its projectors. Fewer replicas than
// minReplicas are a fault only on a cluster that has room for more.
func CheckStatus(ctx context.Context, k *store.Keyspace, log topic.Log, minReplicas int) (s Status, err error) {
	if err := k.Catalog.CheckSchema(ctx); errors.Is(err, store.ErrRejected) {
		return s, fault.Errorf(ErrDamaged, "%w", err)
	} else if err != nil {
		return s, err
	}
	if s.Partitions, err = store.Partitions(ctx, k.Readable(), log); err != nil {
		return s, err
	}
	s.At = k.Now()
	if s.OpenDeadLetters, err = k.DeadLetters.CountOpen(ctx); err != nil {
		return s, err
	}
	var nodes int
	if s.Replicas, nodes, err = k.Catalog.Replication(ctx); err != nil {
		return s, err
	}
	if s.Topic, err = log.Settings(ctx); err != nil {
		return s, err
	}
	if want := min(minReplicas, nodes); s.Replicas < want {
		s.faultf(`keyspace %q has replication %d on %d nodes; run "projector migrate --replication %d --keyspace %[1]s", `+
			"or lower --min-replicas", k.Name, s.Replicas, nodes, want)
	}
	if s.Topic.Replicas < min(minReplicas, s.Topic.Brokers) {
		s.faultf("topic %q has replication %d on %d brokers; raise it with kafka-reassign-partitions.sh, "+
			"or lower --min-replicas", log.Name(), s.Topic.Replicas, s.Topic.Brokers)
	}
	var neglected int64
	for _, p := range s.Partitions {
		s.Lag += p.Lag()
		if p.Neglected(s.At) {
			neglected += p.Lag()
		}
		if p.Next < p.Start {
			s.faultf("partition %d has a retention gap: offsets %d to %d are gone unprojected", p.Partition, p.Next, p.Start-1)
		}
	}
	if err := k.CheckComplete(); err != nil {
		s.Faults = append(s.Faults, err)
	}
	// Only the projectors know whether they were told to trust producers' clocks.
	if err := pipeline.CheckSettings(log.Name(), s.Topic, false); errors.Is(err, pipeline.ErrProducerClocks) {
		s.Warning = err
	} else if err != nil {
		s.Faults = append(s.Faults, err)
	}
	stuck, err := Stuck(ctx, k, s.Partitions)
	if len(stuck) > 0 {
		s.faultf("%d partitions, such as %d, have a live projector and do not move; its log and /readyz say why",
			len(stuck), stuck[0].Partition)
	}
	if neglected > 0 {
		s.faultf(`%d records are waiting and no projector is alive for them; start "projector run"`, neglected)
	}
	return s, err
}

func (s *Status) faultf(format string, args ...any) {
	s.Faults = append(s.Faults, fmt.Errorf(format, args...))
}

// A round of a backlog takes seconds. A partition that has not been current for
// staleAfter, and does not move within stuckAfter, is stuck.
const staleAfter, stuckAfter = time.Minute, 30 * time.Second

// Stuck returns the partitions whose projectors are alive and get nowhere. It
// takes no time unless some are far behind.
func Stuck(ctx context.Context, k *store.Keyspace, partitions []store.Partition) ([]store.Partition, error) {
	stuck := slices.DeleteFunc(slices.Clone(partitions), func(p store.Partition) bool {
		return p.Lag() == 0 || !p.Alive(k.Now()) || k.Now().Sub(p.Current(k.Now())) < staleAfter
	})
	if len(stuck) == 0 {
		return nil, nil
	}
	lastMoved := time.Now()
	err := fault.Poll(ctx, "the projectors to move", store.Heartbeat/10, func() (bool, error) {
		checkpoints, err := k.Checkpoints.Load(ctx, k.Topic)
		behind := len(stuck)
		stuck = slices.DeleteFunc(stuck, func(p store.Partition) bool { return checkpoints[p.Partition].Next != p.Next })
		if len(stuck) < behind {
			lastMoved = time.Now()
		}
		return len(stuck) == 0 || time.Since(lastMoved) >= stuckAfter, err
	})
	return stuck, err
}
