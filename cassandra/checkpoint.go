package cassandra

import (
	"context"
	"time"

	"github.com/gocql/gocql"

	"github.com/vesselprojector/vessel-projector/internal/store"
)

// checkpoints implements [store.Checkpoints].
type checkpoints struct{ *keyspace }

var (
	selectCheckpoints = checkpointTable.selectBy("partition, "+checkpointTable.regular.String()+", WRITETIME(next_offset)", checkpointTable.partition)
	insertCheckpoint  = checkpointTable.insert()
)

func (k checkpoints) Load(ctx context.Context, topic string) (map[int]store.Checkpoint, error) {
	all := map[int]store.Checkpoint{}
	var partition int
	var c store.Checkpoint
	targets := []any{&partition, &c.Next, &c.Fingerprint, &c.SeenAt, &c.CurrentAt, &c.Stamp}
	return all, k.each(ctx, k.bind(selectCheckpoints, topic), targets, func() { all[partition] = c })
}

func (k checkpoints) Store(ctx context.Context, topic string, all map[int]store.Checkpoint) error {
	var entries []gocql.BatchEntry
	for partition, c := range all {
		entries = append(entries, gocql.BatchEntry{
			Stmt: k.cql(insertCheckpoint), Args: []any{topic, partition, c.Next, c.Fingerprint, timeOrNull(c.SeenAt), timeOrNull(c.CurrentAt), c.Stamp},
		})
	}
	return k.batch(ctx, gocql.UnloggedBatch, entries)
}

func (k checkpoints) Reserve(ctx context.Context, topic string, partitions []int) error {
	var entries []gocql.BatchEntry
	for _, partition := range partitions {
		entries = append(entries, gocql.BatchEntry{
			Stmt: k.cql(`INSERT INTO ks.checkpoints (topic, partition) VALUES (?, ?) USING TIMESTAMP ?`), Args: []any{topic, partition, k.cluster.now().UnixMicro()},
		})
	}
	return k.batch(ctx, gocql.UnloggedBatch, entries)
}

func timeOrNull(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t
}
