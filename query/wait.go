package query

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/projection"
	"github.com/vesselprojector/vessel-projector/query/internal/store"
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
		tables, err := db.store.Current(ctx)
		if err != nil {
			return err
		}
		if passed, err := tables.Passed(ctx, receipts); err != nil {
			return err
		} else if passed {
			return refusals(ctx, tables, receipts)
		}
		if err := fault.Sleep(ctx, wait); err != nil {
			return fmt.Errorf("waiting for the projector: %w", err)
		}
	}
}

func refusals(ctx context.Context, tables store.Tables, receipts []events.Receipt) error {
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(16)
	for _, r := range receipts {
		readers.Go(func() error {
			reason, err := tables.Refusal(ctx, r)
			if reason != "" {
				return fmt.Errorf("%s became a %w: %s", r, ErrDeadLetter, reason)
			}
			return err
		})
	}
	return readers.Wait()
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
	switch projection.FactsOf(e, receipt.Partition, receipt.Offset).Outcome(v, err == nil) {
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
	tables, err := db.store.Current(ctx)
	if err != nil {
		return 0, err
	}
	at, err := tables.CurrentAt(ctx)
	if err != nil {
		return 0, err
	}
	if at.IsZero() {
		return 0, ErrNeverProjected
	}
	return max(0, time.Since(at)), nil
}
