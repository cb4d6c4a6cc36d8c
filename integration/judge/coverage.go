package judge

import (
	"errors"
	"fmt"
	"time"
)

// Coverage is how much a stretch of the history put the promises to the test.
type Coverage struct {
	Confirmed int
	// Judged counts reads and changes. It leaves out those from before the first
	// confirmation, as they had nothing new to lack.
	Judged map[Source]int
}

// Coverage counts what began and ended between those times.
func (h History) Coverage(from, to time.Time) Coverage {
	c, first := Coverage{Judged: map[Source]int{}}, to
	for _, w := range h.Writes {
		if !w.Sent.Before(from) && !w.Confirmed.IsZero() && !w.Confirmed.After(to) {
			c.Confirmed++
			if w.Confirmed.Before(first) {
				first = w.Confirmed
			}
		}
	}
	for _, r := range h.Reads {
		if r.Began.Add(-r.MaxAge).After(first) && !r.Ended.After(to) {
			c.Judged[r.Source]++
		}
	}
	for _, change := range h.Changes {
		if change.At.After(first) && !change.At.After(to) {
			c.Judged[change.Source]++
		}
	}
	return c
}

// Check fails unless that many writes were confirmed, and that many reads of each source judged.
func (c Coverage) Check(writes, reads int, sources []Source) error {
	var lacking []error
	if c.Confirmed < writes {
		lacking = append(lacking, fmt.Errorf("%d of %d writes were confirmed", c.Confirmed, writes))
	}
	for _, s := range sources {
		if c.Judged[s] < reads {
			lacking = append(lacking, fmt.Errorf("%s for %s was judged %d of %d times", s.Kind, s.Center, c.Judged[s], reads))
		}
	}
	return errors.Join(lacking...)
}
