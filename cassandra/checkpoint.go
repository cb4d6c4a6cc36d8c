package cassandra

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/gocql/gocql"
)

// A partition's owner rewrites its checkpoint every Heartbeat, and is taken
// for dead after DeadAfter, which allows for a rebalance.
const (
	Heartbeat = 2 * time.Second
	DeadAfter = 15 * time.Second
)

// Checkpoint says how far one partition has been projected.
type Checkpoint struct {
	Partition   int
	Next        int64  // every record before this offset is in the tables
	Fingerprint string // of the last of those records, or of the topic if none was read
	// SeenAt is when a running projector last owned the partition. A replay
	// leaves it alone.
	SeenAt time.Time
	// CurrentAt is the latest moment at which the partition is known to have
	// held nothing that the tables lack.
	CurrentAt time.Time

	written int64
}

// Alive reports whether a projector owned the partition a moment ago.
func (c Checkpoint) Alive(now time.Time) bool { return now.Sub(c.SeenAt).Abs() < DeadAfter }

// Checkpoints returns the topic's checkpoints by partition. A partition with
// none reads as the zero Checkpoint: offset 0.
func (k *Keyspace) Checkpoints(ctx context.Context, topic string) (map[int]Checkpoint, error) {
	s := k.bind(`SELECT partition, next_offset, fingerprint, seen_at, current_at, WRITETIME(next_offset) FROM ks.checkpoints WHERE topic = ?`, topic)
	rows, err := fetch(ctx, k.requester, s, func(iter *gocql.Iter) (c Checkpoint, ok bool) {
		ok = iter.Scan(&c.Partition, &c.Next, &c.Fingerprint, &c.SeenAt, &c.CurrentAt, &c.written)
		return c, ok
	})
	if err != nil {
		return nil, fmt.Errorf("reading checkpoints: %w", err)
	}
	checkpoints := make(map[int]Checkpoint, len(rows))
	for _, c := range rows {
		if c.CurrentAt.Sub(k.Now()) > Heartbeat {
			c.CurrentAt = time.Time{} // a wrong clock's word is worth nothing
		}
		checkpoints[c.Partition] = c
	}
	return checkpoints, nil
}

// StoreCheckpoints writes checkpoints, each a changed copy of one just read.
// They are stamped above what was read, whoever's clock wrote that.
func (k *Keyspace) StoreCheckpoints(ctx context.Context, checkpoints []Checkpoint) error {
	return k.storeCheckpoints(ctx, checkpoints, func(c Checkpoint) int64 { return max(k.Now().UnixMicro(), c.written+1) })
}

// OfferCheckpoints is StoreCheckpoints for one who does not own the partitions.
// It stamps only just above what was read, so an owner's later write stands.
func (k *Keyspace) OfferCheckpoints(ctx context.Context, checkpoints []Checkpoint) error {
	return k.storeCheckpoints(ctx, checkpoints, func(c Checkpoint) int64 { return cmp.Or(c.written, k.Now().UnixMicro()) + 1 })
}

// ReserveCheckpoints shows readers that partitions exist, before any of them
// has been read. Any other write outranks it.
func (k *Keyspace) ReserveCheckpoints(ctx context.Context, partitions []int) error {
	blank := make([]Checkpoint, len(partitions))
	for i, partition := range partitions {
		blank[i].Partition = partition
	}
	return k.storeCheckpoints(ctx, blank, func(Checkpoint) int64 { return 1 })
}

func (k *Keyspace) storeCheckpoints(ctx context.Context, checkpoints []Checkpoint, stamp func(Checkpoint) int64) error {
	if len(checkpoints) == 0 {
		return nil
	}
	cql := k.cql(`UPDATE ks.checkpoints USING TIMESTAMP ? SET next_offset = ?, fingerprint = ?, seen_at = ?, current_at = ? ` +
		`WHERE topic = ? AND partition = ?`)
	statements := make([]statement, len(checkpoints))
	for i, c := range checkpoints {
		statements[i] = bind(cql, stamp(c), c.Next, c.Fingerprint, timeOrNull(c.SeenAt), timeOrNull(c.CurrentAt), k.Topic, c.Partition)
	}
	if err := k.batch(ctx, gocql.UnloggedBatch, statements); err != nil {
		return fmt.Errorf("storing checkpoints: %w", err)
	}
	return nil
}

func timeOrNull(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t
}
