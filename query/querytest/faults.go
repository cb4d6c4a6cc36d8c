package querytest

import (
	"cmp"
)

// Fail makes every read of the DB return err, as when Cassandra is away, until
// it is called with nil. A cached read succeeds while it is young enough. Events
// are still published and projected.
func (p *Projector) Fail(err error) { p.site.Fail(err) }

// Pause stops the projector until [Projector.Resume]. Events are still
// published, so WaitFor and Confirm wait, and Staleness grows.
func (p *Projector) Pause() { p.site.SetPaused(true) }

// Resume projects what was published during the pause, before it returns.
func (p *Projector) Resume() { p.site.SetPaused(false) }

// Refuse makes a dead letter, with that reason, of the next event that is
// published. Each call refuses one more. A refused hide or deletion still hides.
func (p *Projector) Refuse(reason string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refusals = append(p.refusals, cmp.Or(reason, "refused by the test"))
}
