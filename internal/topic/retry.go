package topic

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/fault"
)

// Final returns err if trying again is of no use, and otherwise nil.
func Final(err error) error {
	if errors.Is(err, fault.ErrPermanent) || errors.Is(err, ErrNotFound) || errors.Is(err, ErrGap) {
		return err
	}
	return nil
}

type unconfirmed struct{ error }

// Unconfirmed wraps an error that stale metadata may have caused. [Patience.Retry]
// returns it once it has lasted for [Patience.Unconfirmed].
func Unconfirmed(err error) error { return unconfirmed{err} }

// Patience is how long to go on trying, after each kind of error.
type Patience struct{ Transient, Unconfirmed time.Duration }

// Retry calls attempt until it succeeds, its error is [Final], or the time is up.
func (p Patience) Retry(ctx context.Context, attempt func() error) error {
	began, pauses := time.Now(), fault.Backoff(500*time.Millisecond)
	for unconfirmedSince := began; ; {
		err := attempt()
		over := Final(err) != nil
		if doubt, ok := errors.AsType[unconfirmed](err); ok {
			err, over = doubt.error, time.Since(unconfirmedSince) > p.Unconfirmed
		} else {
			unconfirmedSince = time.Now()
		}
		if err == nil || ctx.Err() == nil && (over || time.Since(began) > p.Transient) {
			return err
		}
		if ended := fault.Sleep(ctx, pauses.NextBackOff()); ended != nil {
			return fmt.Errorf("%w, after: %s", ended, err.Error())
		}
	}
}
