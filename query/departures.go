package query

import (
	"time"

	"github.com/vesselprojector/vessel-projector/projection"
)

const defaultLookBack = 20 * time.Hour

// Departures is a [List] with a window of time.
type Departures struct{ List }

// Since starts the window at t, included. If t is further back than the
// keyspace keeps departures, the read fails with [ErrInvalid].
func (d Departures) Since(t time.Time) Departures {
	d.window.since, d.window.within = t, 0
	return d
}

// Within is [Departures.Since], counted back from the moment of the read.
func (d Departures) Within(back time.Duration) Departures {
	if back <= 0 {
		d.viewer.refuse("a window of %s is not positive", back)
	}
	d.window.since, d.window.within = time.Time{}, back
	return d
}

// Until ends the window at t, included. By default it has no end.
func (d Departures) Until(t time.Time) Departures {
	d.window.until = t
	return d
}

// window is what the caller asked of Q5.
type window struct {
	since, until time.Time
	within       time.Duration
}

// resolve returns the window in milliseconds, both ends included.
func (w window) resolve(ttl time.Duration, now time.Time) (since, until int64, err error) {
	start := w.since
	switch {
	case w.within != 0:
		start = now.Add(-w.within)
	case start.IsZero() && ttl != 0:
		start = now.Add(-min(ttl, defaultLookBack))
	case start.IsZero():
		start = now.Add(-defaultLookBack)
	}
	// Allow a second more, because a caller who asks for exactly the TTL read its clock a moment ago.
	if ttl != 0 && (w.within > ttl || start.Before(now.Add(-ttl-time.Second))) {
		return 0, 0, invalid("departures expire after their TTL of %s (%.0f s), so those since %s are not all here; "+
			`ask for less, or have "projector migrate" raise the TTL, and replay`,
			ttl, ttl.Seconds(), start.UTC().Format(time.RFC3339))
	}
	until = projection.EndOfTime
	if !w.until.IsZero() {
		if w.until.Before(start) {
			return 0, 0, invalid("the window ends at %s, before it starts at %s",
				w.until.UTC().Format(time.RFC3339), start.UTC().Format(time.RFC3339))
		}
		until = min(until, w.until.UnixMilli())
	}
	return max(-projection.EndOfTime, start.Add(time.Millisecond-1).UnixMilli()), until, nil
}
