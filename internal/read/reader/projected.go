package reader

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/store"
)

// ErrNeverProjected means that the tables have no known age yet. Package query exports it.
var ErrNeverProjected = errors.New(`no projector has caught up with the topic yet; start "projector run"`)

// Staleness returns the age of the latest moment at which the tables had every event.
func (db *DB) Staleness(ctx context.Context) (time.Duration, error) {
	k, err := db.Keyspace(ctx)
	if err != nil {
		return 0, err
	}
	checkpoints, err := loadCheckpoints(ctx, k)
	if err != nil {
		return 0, err
	}
	at := currentAt(checkpoints, k.Now())
	if at.IsZero() {
		return 0, ErrNeverProjected
	}
	return max(0, k.Now().Sub(at)), nil
}

// CheckProjected fails unless projectors are keeping every partition current.
func (db *DB) CheckProjected(ctx context.Context) error {
	k, err := db.Keyspace(ctx)
	if err != nil {
		return err
	}
	checkpoints, err := loadCheckpoints(ctx, k)
	if err != nil {
		return err
	}
	return CheckProjected(checkpoints, k.Now())
}

// CheckProjected is [DB.CheckProjected] for a caller that has read the checkpoints.
func CheckProjected(checkpoints map[int]store.Checkpoint, now time.Time) error {
	at := currentAt(checkpoints, now)
	if at.IsZero() {
		return ErrNeverProjected
	}
	age := max(0, now.Sub(at)).Round(time.Second)
	for _, c := range checkpoints {
		if !c.Alive(now) {
			return fmt.Errorf("no projector is keeping the tables current, so they lack any event of the last %s; "+
				`start "projector run"`, age)
		}
	}
	if age > store.DeadAfter {
		return fmt.Errorf(`the projectors are behind, so the tables may lack events of the last %s; see "projector status"`, age)
	}
	return nil
}

// currentAt returns the latest time at which the tables are known to have had
// every event, or zero if there is none.
func currentAt(checkpoints map[int]store.Checkpoint, now time.Time) time.Time {
	// Partitions are numbered from 0, so a partition with no checkpoint yet gives the zero time.
	at := checkpoints[0].Current(now)
	for partition := range len(checkpoints) {
		if current := checkpoints[partition].Current(now); current.Before(at) {
			at = current
		}
	}
	return at
}

func loadCheckpoints(ctx context.Context, k *store.Readable) (map[int]store.Checkpoint, error) {
	if k.Topic == "" {
		return map[int]store.Checkpoint{}, nil
	}
	return k.Checkpoints.Load(ctx, k.Topic)
}
