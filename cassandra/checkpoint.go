package cassandra

import (
	"context"
	"slices"
	"time"

	"github.com/gocql/gocql"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

// checkpoints implements [store.Checkpoints].
type checkpoints struct{ *keyspace }

func selectCheckpointsWith(more string) string {
	return checkpointTable.selectBy("partition, next_offset, fingerprint, seen_at, current_at, WRITETIME(next_offset)"+more, checkpointTable.partition)
}

var (
	selectOldCheckpoints = selectCheckpointsWith("")
	selectCheckpoints    = selectCheckpointsWith(", recorded_at")
	selectHead           = selectCheckpointsWith(", recorded_at, rewrites")
	insertCheckpoint     = checkpointTable.insert()
)

func (k checkpoints) Load(ctx context.Context, topic string) (map[int]store.Checkpoint, error) {
	return k.load(ctx, topic, selectCheckpoints)
}

// load scans any columns beyond a checkpoint's own into more.
func (k checkpoints) load(ctx context.Context, topic, cql string, more ...any) (map[int]store.Checkpoint, error) {
	all := map[int]store.Checkpoint{}
	var partition *int // null if there is only the static column
	var c store.Checkpoint
	targets := []any{&partition, &c.Next, &c.Fingerprint, &c.SeenAt, &c.CurrentAt, &c.Stamp}
	if k.WriteFormat < store.WriteFormat {
		cql = selectOldCheckpoints
	} else {
		targets = append(append(targets, &c.Recorded), more...)
	}
	return all, k.each(ctx, k.bind(cql, topic), targets, func() {
		if partition != nil {
			all[*partition] = c
		}
	})
}

func (k checkpoints) Store(ctx context.Context, topic string, all map[int]store.Checkpoint) error {
	var entries []gocql.BatchEntry
	for partition, c := range all {
		entries = append(entries, gocql.BatchEntry{
			Stmt: k.cql(insertCheckpoint), Args: []any{topic, partition, c.Next, c.Fingerprint, timeOrNull(c.SeenAt), timeOrNull(c.CurrentAt), c.Recorded, c.Stamp},
		})
	}
	return k.batch(ctx, gocql.UnloggedBatch, entries)
}

// Reserve uses a lightweight transaction, so that only the first writer's stamp is
// stored. One batch sets all or none, so it tries again with what a rival has left.
func (k checkpoints) Reserve(ctx context.Context, topic string, partitions []int) error {
	reserve := k.cql(`UPDATE ks.checkpoints SET next_offset = 0 WHERE topic = ? AND partition = ? IF next_offset = null`)
	for range 10 {
		if len(partitions) == 0 {
			return nil
		}
		stored, err := k.Load(ctx, topic)
		if err != nil {
			return err
		}
		partitions = slices.DeleteFunc(slices.Clone(partitions), func(partition int) bool { return stored[partition].Stamp != 0 })
		entries := make([]gocql.BatchEntry, len(partitions))
		for i, partition := range partitions {
			entries[i] = gocql.BatchEntry{Stmt: reserve, Args: []any{topic, partition}}
		}
		if err := k.batch(ctx, gocql.UnloggedBatch, entries); err != nil {
			return err
		}
	}
	return fault.Permanent("the checkpoints of keyspace %q cannot be written, as they were deleted with a timestamp in the future; truncate that table", k.name)
}

func timeOrNull(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t
}
