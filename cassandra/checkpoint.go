package cassandra

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/gocql/gocql"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

// checkpoints implements [store.Checkpoints].
type checkpoints struct{ *keyspace }

// firstStamp is the column that Reserve sets, and that Store leaves alone.
var firstStamp = column{name: "first_stamp", kind: "bigint", since: 4}

// rewritesVersion gets a new random value whenever column rewrites changes. Cassandra repeats a static
// column in every row of a reply, so readers ask for this small column with the checkpoints instead.
var rewritesVersion = column{name: "rewrites_version", kind: "bigint", since: 4}

var insertCheckpoint = checkpointTable.insertOf(checkpointTable.columns().without(firstStamp))

func (k checkpoints) Load(ctx context.Context, topic string) (map[int]store.Checkpoint, error) {
	return k.load(ctx, topic, nil)
}

// load also reads the version of the rewrites, unless version is nil.
func (k checkpoints) load(ctx context.Context, topic string, version *int64) (map[int]store.Checkpoint, error) {
	var partition *int // null if there is only the static columns
	var c store.Checkpoint
	var first int64
	// The table's later columns come last, so an earlier write format has the first few.
	selected := checkpointTable.regular.in(k.WriteFormat)
	cells := []any{&c.Next, &c.Fingerprint, &c.SeenAt, &c.CurrentAt, &c.Recorded, &first}[:len(selected)]
	if version != nil && k.WriteFormat >= rewritesVersion.since {
		selected, cells = append(selected, rewritesVersion), append(cells, version)
	}
	cql := checkpointTable.selectBy("partition, WRITETIME(next_offset), "+selected.String(), checkpointTable.partition)
	all := map[int]store.Checkpoint{}
	return all, k.each(ctx, k.bind(cql, topic), append([]any{&partition, &c.Stamp}, cells...), func() {
		if partition != nil {
			c.Stamp = cmp.Or(c.Stamp, first)
			all[*partition] = c
		}
	})
}

func (k checkpoints) Store(ctx context.Context, topic string, all map[int]store.Checkpoint) error {
	var entries []gocql.BatchEntry
	for partition, c := range all {
		entries = append(entries, gocql.BatchEntry{
			Stmt: k.cql(insertCheckpoint),
			Args: []any{topic, partition, c.Next, c.Fingerprint, timeOrNull(c.SeenAt), timeOrNull(c.CurrentAt), c.Recorded, c.Stamp},
		})
	}
	return k.batch(ctx, gocql.UnloggedBatch, entries)
}

// Reserve uses a lightweight transaction, so that only the first writer's stamp is
// stored. A batch sets all of its rows or none, so Reserve tries again with the partitions that a rival left.
//
// The stamp is the value of a column, because Cassandra may commit a transaction
// again, much later and at a new timestamp. Such a commit must not outrank a checkpoint.
func (k checkpoints) Reserve(ctx context.Context, topic string, partitions []int) error {
	reserve := k.cql(`UPDATE ks.checkpoints SET first_stamp = ? WHERE topic = ? AND partition = ? IF first_stamp = null`)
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
			entries[i] = gocql.BatchEntry{Stmt: reserve, Args: []any{k.cluster.now().UnixMicro(), topic, partition}}
		}
		if err := k.batch(ctx, gocql.UnloggedBatch, entries); err != nil {
			return err
		}
	}
	return fault.Permanent("the checkpoints of keyspace %q cannot be written, "+
		"as they were deleted with a timestamp in the future; truncate that table", k.name)
}

func timeOrNull(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t
}
