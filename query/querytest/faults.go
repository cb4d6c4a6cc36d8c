package querytest

import (
	"cmp"
	"context"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/memory"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// Fail makes every read of the DB return err, as when Cassandra is away, until
// it is called with nil. Events are still published and projected.
func (p *Projector) Fail(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failure = err
}

// Pause stops the projector until [Projector.Resume]. Events are still
// published, so WaitFor and Confirm wait, and Staleness grows.
func (p *Projector) Pause() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pausedAt = cmp.Or(p.pausedAt, time.Now())
}

// Resume projects what was published during the pause, before it returns.
func (p *Projector) Resume() {
	p.t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pausedAt = time.Time{}
	if err := p.catchUp(); err != nil {
		p.t.Error("querytest:", err)
	}
}

// Refuse makes a dead letter, with that reason, of the next event that is
// published. Each call refuses one more.
func (p *Projector) Refuse(reason string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refusals = append(p.refusals, cmp.Or(reason, "refused by the test"))
}

// serve is the network between the DB and the tables.
func (p *Projector) serve(_ context.Context, r memory.Request) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.failure != nil {
		return p.failure
	}
	for _, part := range r.Parts {
		part()
	}
	return nil
}

// live shows readers a heartbeat, with no goroutine to write one.
type live struct {
	store.Cluster
	projector *Projector
}

func (l live) Open(ctx context.Context, name string) (*store.Keyspace, error) {
	k, err := l.Cluster.Open(ctx, name)
	if err == nil {
		k.Checkpoints = liveCheckpoints{k.Checkpoints, l.projector}
	}
	return k, err
}

type liveCheckpoints struct {
	store.Checkpoints
	projector *Projector
}

func (l liveCheckpoints) Load(ctx context.Context, _ string) (map[int]store.Checkpoint, error) {
	p := l.projector
	p.mu.Lock()
	defer p.mu.Unlock()
	checkpoint := store.Checkpoint{Position: topic.Position{Next: p.next}, CurrentAt: cmp.Or(p.pausedAt, time.Now())}
	return map[int]store.Checkpoint{0: checkpoint}, cmp.Or(ctx.Err(), p.failure)
}
