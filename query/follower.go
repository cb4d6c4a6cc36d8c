package query

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/vesselprojector/vessel-projector/cassandra"
	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/projection"
	"github.com/vesselprojector/vessel-projector/query/internal/store"
)

// Past refreshAfter, one read looks at the keyspace's pointer while the others
// go on. Past trustFor, every read looks before it goes on.
const (
	refreshAfter = time.Second
	trustFor     = 5 * time.Second
)

// follower keeps up with "projector switch". The reads drive it, so an idle DB
// has no goroutine and sends nothing.
type follower struct {
	cluster    *cassandra.Cluster
	name       string
	follow     bool
	last       atomic.Pointer[keyspace]
	refreshing atomic.Bool
}

func (f *follower) Close() { f.cluster.Close() }

func (f *follower) Current(ctx context.Context) (store.Tables, error) {
	last := f.last.Load()
	trusted := last != nil && time.Since(last.opened) < trustFor
	if trusted {
		if time.Since(last.opened) < refreshAfter || !f.refreshing.CompareAndSwap(false, true) {
			return last, nil
		}
		defer f.refreshing.Store(false)
	}
	opened := time.Now()
	k, err := f.cluster.Open(ctx, f.name)
	if err == nil && f.follow {
		k, err = k.Follow(ctx)
	}
	if err != nil && trusted {
		return last, nil
	} else if err != nil {
		return nil, err
	}
	last = &keyspace{k, opened}
	f.last.Store(last)
	return last, nil
}

// keyspace is [store.Tables] in Cassandra.
type keyspace struct {
	*cassandra.Keyspace
	opened time.Time
}

func (k *keyspace) Settings() projection.Layout { return k.Layout }

func (k *keyspace) Passed(ctx context.Context, receipts []events.Receipt) (bool, error) {
	topic := receipts[0].Topic
	for _, r := range receipts {
		if r.Topic != topic || k.Projects(r.Topic) != nil {
			return false, invalid("receipt %s is not of the topic that keyspace %q projects, %q", r, k.Name, k.Topic)
		}
	}
	checkpoints, err := k.Checkpoints(ctx, topic)
	for _, r := range receipts {
		if checkpoints[r.Partition].Next <= r.Offset {
			return false, err
		}
	}
	return true, nil
}

func (k *keyspace) Refusal(ctx context.Context, r events.Receipt) (string, error) {
	letter, err := k.Refused(ctx, cassandra.LetterID{Partition: r.Partition, Offset: r.Offset})
	if errors.Is(err, cassandra.ErrNoLetter) {
		return "", nil
	}
	return letter.Reason, err
}

func (k *keyspace) CurrentAt(ctx context.Context) (time.Time, error) {
	if k.Topic == "" {
		return time.Time{}, nil
	}
	checkpoints, err := k.Checkpoints(ctx, k.Topic)
	// Partitions count from 0, so one with no checkpoint yet reads as never.
	oldest := checkpoints[0].CurrentAt
	for p := range len(checkpoints) {
		if at := checkpoints[p].CurrentAt; at.Before(oldest) {
			oldest = at
		}
	}
	if oldest.IsZero() {
		return oldest, err
	}
	return time.Now().Add(oldest.Sub(k.Now())), err
}
