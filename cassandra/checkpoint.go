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
	var statements []statement
	for partition, c := range all {
		statements = append(statements, k.bind(insertCheckpoint, topic, partition, c.Next, c.Fingerprint, timeOrNull(c.SeenAt), timeOrNull(c.CurrentAt), c.Stamp))
	}
	return k.batch(ctx, gocql.UnloggedBatch, statements)
}

func (k checkpoints) Reserve(ctx context.Context, topic string, partitions []int) error {
	var statements []statement
	for _, partition := range partitions {
		statements = append(statements, k.bind(`INSERT INTO ks.checkpoints (topic, partition) VALUES (?, ?) USING TIMESTAMP ?`,
			topic, partition, k.cluster.now().UnixMicro()))
	}
	return k.batch(ctx, gocql.UnloggedBatch, statements)
}

func timeOrNull(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t
}
