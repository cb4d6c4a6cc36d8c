package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

// WaitFor returns once the tables reflect the events with these receipts. If
// one was refused, the error matches [ErrDeadLetter] and gives the reason.
//
// It waits for as long as no projector runs, so give ctx a deadline.
func (db *DB) WaitFor(ctx context.Context, receipts ...events.Receipt) error {
	if len(receipts) == 0 {
		return nil
	}
	for _, r := range receipts {
		if r.Topic == "" || r.Partition < 0 || r.Offset < 0 {
			return invalid("%s is not a receipt", r)
		}
	}
	for wait := 5 * time.Millisecond; ; wait = min(wait*3/2, 250*time.Millisecond) {
		k, err := db.reader().Keyspace(ctx)
		if err != nil {
			return err
		}
		done, err := passed(ctx, k, receipts)
		if err != nil {
			return err
		}
		if done {
			return checkDeadLetters(ctx, k, receipts)
		}
		if err := fault.Sleep(ctx, wait); err != nil {
			return fmt.Errorf("waiting for the projector: %w", err)
		}
	}
}

func passed(ctx context.Context, k *store.Keyspace, receipts []events.Receipt) (bool, error) {
	topic := receipts[0].Topic
	for _, r := range receipts {
		if r.Topic != topic || k.CheckTopic(r.Topic) != nil {
			return false, invalid("receipt %s is not of the topic that keyspace %q projects, %q", r, k.Name, k.Topic)
		}
	}
	checkpoints, err := k.Checkpoints.Load(ctx, topic)
	return !slices.ContainsFunc(receipts, func(r events.Receipt) bool { return checkpoints[r.Partition].Next <= r.Offset }), err
}

func checkDeadLetters(ctx context.Context, k *store.Keyspace, receipts []events.Receipt) error {
	ids := make([]store.RecordID, len(receipts))
	for i, r := range receipts {
		ids[i] = store.RecordID{Partition: r.Partition, Offset: r.Offset}
	}
	found, err := k.DeadLetters.Get(ctx, ids)
	if err != nil || len(found) == 0 {
		return err
	}
	first := slices.MinFunc(found, store.DeadLetter.Compare)
	return fmt.Errorf("%s became a %w: %s", events.Receipt{Topic: receipts[0].Topic, Partition: first.Partition, Offset: first.Offset}, ErrDeadLetter, first.Reason)
}

// Confirm waits for an event as [DB.WaitFor] does, and then says whether the
// tables show what it said, whichever center asks.
//
// If they do not, the error matches [ErrOverruled]: another event decides, or
// the departure is of a vessel that is not cargo. It matches [ErrNotFound]
// instead if there is no vessel to hide, reveal or depart. A deletion is in
// effect whenever there is no vessel, so Get a UUID that a person typed first.
func (db *DB) Confirm(ctx context.Context, e events.Event, receipt events.Receipt) error {
	value, err := e.MarshalJSON()
	if err == nil {
		err = e.UnmarshalJSON(value) // as the projector saw it
	}
	if err != nil {
		return invalid("event: %w", err)
	}
	if err := db.WaitFor(ctx, receipt); err != nil {
		return err
	}
	v, err := db.Unrestricted().Get(ctx, e.Subject)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return err
	}
	switch projection.FactsOf(e, receipt.Partition, receipt.Offset).Outcome(projection.Vessel(v), err == nil) {
	case projection.Overruled:
		return fmt.Errorf("the %s at %s is %w: the tables show otherwise of vessel %s", e.Data.Type(), receipt, ErrOverruled, e.Subject)
	case projection.NoVessel:
		return err
	}
	return nil
}

// Staleness returns how far the tables may be behind: everything published
// longer ago than this is in them. It is a few seconds at most while the
// projectors keep up, and grows when one lags or stops. It goes by Cassandra's
// clock alone.
func (db *DB) Staleness(ctx context.Context) (time.Duration, error) {
	k, err := db.reader().Keyspace(ctx)
	if err != nil {
		return 0, err
	}
	if k.Topic == "" {
		return 0, ErrNeverProjected
	}
	checkpoints, err := k.Checkpoints.Load(ctx, k.Topic)
	if err != nil {
		return 0, err
	}
	var age time.Duration
	// Partitions count from 0, so one with no checkpoint yet reads as never.
	for partition := range max(1, len(checkpoints)) {
		at := checkpoints[partition].Current(k.Now())
		if at.IsZero() {
			return 0, ErrNeverProjected
		}
		age = max(age, k.Now().Sub(at))
	}
	return age, nil
}
