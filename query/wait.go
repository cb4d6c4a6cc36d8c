package query

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/read/await"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
)

// WaitFor returns once the tables reflect the events with these receipts. If
// one was refused, the error matches [ErrDeadLetter] and gives the reason. It
// matches [ErrInvalid] for a receipt of another topic than the tables have
// projected, which includes one that was re-created or truncated.
//
// It waits for as long as no projector runs, so give ctx a deadline.
func (db *DB) WaitFor(ctx context.Context, receipts ...events.Receipt) error {
	if len(receipts) == 0 {
		return nil
	}
	_, err := db.wait(ctx, receipts...)
	return err
}

// wait returns the keyspace that reflects the receipts.
func (db *DB) wait(ctx context.Context, receipts ...events.Receipt) (*store.Readable, error) {
	awaited := await.Receipts{Topic: receipts[0].Topic}
	for _, r := range receipts {
		switch {
		case r.Topic == "" || r.Partition < 0 || r.Offset < 0:
			return nil, invalid("%s is not a receipt", r)
		case r.Topic != awaited.Topic:
			return nil, invalid("receipts %s and %s are of different topics", receipts[0], r)
		}
		awaited.Add(r)
	}
	k, err := awaited.Wait(ctx, db.reader())
	_, otherTopic := errors.AsType[*store.TopicError](err)
	if otherTopic || errors.Is(err, topic.ErrReplaced) {
		return nil, invalid("receipt: %w", err)
	}
	return k, err
}

// Confirm waits for an event as [DB.WaitFor] does, and then says whether the
// tables show what it said, whichever center asks.
//
// If they do not, the error matches [ErrOverruled]: another event decides, or
// the departure is of a vessel that is not cargo. It matches [ErrNotFound]
// instead if there is no vessel to hide, reveal or depart, or if there never
// was one to delete.
func (db *DB) Confirm(ctx context.Context, e events.Event, receipt events.Receipt) error {
	value, err := e.MarshalJSON()
	if err == nil {
		err = e.UnmarshalJSON(value) // as the projector saw it
	}
	if err != nil {
		return invalid("event: %w", err)
	}
	k, err := db.wait(ctx, receipt)
	if err != nil {
		return err
	}
	var intents await.Intents
	intents.Add(e)
	var outcome projection.Outcome
	if err := intents.Confirm(ctx, k, func(r await.Result) { outcome = r.Outcome }); err != nil {
		return err
	}
	switch outcome {
	case projection.Overruled:
		return fmt.Errorf("the %s at %s is %w: the tables show otherwise of vessel %s",
			e.Data.Type(), receipt, ErrOverruled, e.Subject)
	case projection.NoVessel:
		return fmt.Errorf("%w: %s", ErrNotFound, e.Subject)
	}
	return nil
}

// Staleness returns how far the tables may be behind: everything published
// longer ago than this is in them. It is a few seconds at most while the
// projectors keep up, and grows when one lags or stops. It goes by Cassandra's
// clock alone.
func (db *DB) Staleness(ctx context.Context) (time.Duration, error) {
	return db.reader().Staleness(ctx)
}
