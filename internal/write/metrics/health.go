package metrics

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"time"
)

// patience is how long work may stand still before the projector is not ready.
const patience = 30 * time.Second

// Health tracks which of a projector's activities stand still, and why.
type Health struct {
	mu      sync.Mutex
	started bool
	stalls  map[string]stall
}

type stall struct {
	since time.Time
	cause error
}

// Started notes that the projector has reached both servers and has its share.
func (h *Health) Started() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.started = true
}

// Waiting notes that an activity is waiting, for cause if that is known. It
// counts from the first call since the activity last moved.
func (h *Health) Waiting(activity string, cause error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	was := h.stalls[activity]
	h.stalls[activity] = stall{cmp.Or(was.since, time.Now()), cmp.Or(cause, was.cause)}
}

// Moving notes that an activity has made progress, or has nothing to do.
func (h *Health) Moving(activity string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.stalls, activity)
}

// Blame gives a cause to the activities that are waiting.
func (h *Health) Blame(cause error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for activity, s := range h.stalls {
		h.stalls[activity] = stall{s.since, cause}
	}
}

// Reset makes an activity the only one that is waiting.
func (h *Health) Reset(activity string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.stalls = map[string]stall{activity: {since: time.Now()}}
}

func (h *Health) worst() (stalled time.Duration, cause error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for activity, s := range h.stalls {
		if d := time.Since(s.since); d >= stalled {
			stalled, cause = d, fmt.Errorf("%s: %w", activity, cmp.Or(s.cause, errors.New("no answer yet")))
		}
	}
	return stalled, cause
}

// Ready returns why the projector is not ready, or nil. A projector that is behind but moving is ready.
func (h *Health) Ready() error {
	stalled, cause := h.worst()
	if stalled > patience {
		return fmt.Errorf("no progress for %s: %w", stalled.Round(time.Second), cause)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.started {
		return fmt.Errorf("starting: %w", cmp.Or(cause, errors.New("joining the consumer group")))
	}
	return nil
}
