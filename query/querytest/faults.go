package querytest

import (
	"cmp"
	"context"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/memory"
	"github.com/vesselprojector/vessel-projector/internal/reader"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// Fail makes every read of the DB return err, as when Cassandra is away, until
// it is called with nil. A cached read succeeds while it is young enough. Events
// are still published and projected.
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
// published. Each call refuses one more. A refused hide or deletion still hides.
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

// live is the tables as a DB sees them. It shows readers a heartbeat, although no goroutine writes any. It also
// gives package register the topic, to read and to publish to.
type live struct {
	reader.Cluster
	Publisher
}

func (l live) Log() topic.Log { return l.projector.topic.Open() }

func (l live) Open(ctx context.Context, name string) (*store.Keyspace, error) {
	k, err := l.Cluster.Open(ctx, name)
	if err == nil {
		k.Checkpoints, k.Changes = liveCheckpoints{k.Checkpoints, l.projector}, liveChanges{k.Changes, l.projector}
	}
	return k, err
}

type liveCheckpoints struct {
	store.Checkpoints
	projector *Projector
}

func (l liveCheckpoints) Load(ctx context.Context, topic string) (map[int]store.Checkpoint, error) {
	at := l.projector.currentAt()
	checkpoints, err := l.Checkpoints.Load(ctx, topic)
	return withHeartbeat(checkpoints[0], at), err
}

type liveChanges struct {
	store.ChangeLog
	projector *Projector
}

func (l liveChanges) Head(ctx context.Context, topic string) (store.Head, error) {
	at := l.projector.currentAt()
	head, err := l.ChangeLog.Head(ctx, topic)
	head.Checkpoints = withHeartbeat(head.Checkpoints[0], at)
	return head, err
}

func (p *Projector) currentAt() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return cmp.Or(p.pausedAt, time.Now())
}

func withHeartbeat(c store.Checkpoint, at time.Time) map[int]store.Checkpoint {
	c.SeenAt, c.CurrentAt = at, at
	return map[int]store.Checkpoint{0: c}
}
