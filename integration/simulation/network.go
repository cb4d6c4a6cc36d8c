package simulation

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/vesselprojector/vessel-projector/integration/twin"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

const (
	requestTimeout = 200 * time.Millisecond
	latestLanding  = 2 * time.Second
	sessionTimeout = time.Second
)

var errInjected = errors.New("an injected fault")

// fate is what becomes of a request.
type fate string

const (
	answered fate = "is answered"
	resent   fate = "times out, and is sent again"
	timedOut fate = "times out for good"
	cut      fate = "loses its connection"
	refused  fate = "finds the node down"
	crashed  fate = "is the last that its process sends"
)

func (p *process) faulty(d dice) bool { return d.chance(p.faultRate) && p.stormy() }

func (p *process) latency(d dice) time.Duration {
	if d.chance(p.slowness) && p.stormy() {
		return d.upTo(requestTimeout)
	}
	return d.upTo(5 * time.Millisecond)
}

// request is the network between a process and Cassandra.
func (p *process) request(ctx context.Context, r twin.Request) error {
	for {
		d, f := p.dice(p.name+r.Keyspace+r.Name), answered
		if p.faulty(d) {
			f = pick(d, resent, resent, timedOut, timedOut, cut, crashed)
		}
		if err := p.wait(ctx, p.latency(d)); err != nil {
			return err
		}
		p.step(func() {
			if !p.readsOnly && time.Now().Before(p.downUntil) {
				f = refused
			}
			p.notef(p.name, "%s of %s %s", r.Name, r.Keyspace, f)
			switch {
			case f == refused:
			case f == answered:
				p.land(r, r.Parts)
			case r.Write:
				p.scatter(d, r)
			case f != resent && d.chance(0.5): // only the answer is lost
				p.land(r, r.Parts)
			}
			if f == crashed {
				p.kill()
			}
		})
		switch f {
		case answered:
			return p.wait(ctx, p.latency(d))
		case cut, crashed, refused:
			return errInjected
		}
		if err := p.wait(ctx, requestTimeout); err != nil {
			return err
		}
		if r.Resent == nil {
			return errInjected
		}
		if f == timedOut {
			return fault.Errorf(store.ErrTimeout, "%w", errInjected)
		}
		r.Resent(errInjected)
	}
}

// scatter lands some of an unanswered write now, some later, and some never.
// A logged batch lands whole in the end, or not at all.
func (p *process) scatter(d dice, r twin.Request) {
	if d.chance(0.25) {
		return
	}
	var now, later []func()
	share, delay := pick(d, 0, 0.5, 1), d.upTo(latestLanding)
	for _, part := range r.Parts {
		if d.chance(share) {
			now = append(now, part)
		} else if r.Logged || d.chance(0.8) {
			later = append(later, part)
		}
	}
	p.notef(p.name, "%d of its %d parts land now, and %d in %s", len(now), len(r.Parts), len(later), delay)
	k := p.keyspace(r.Keyspace)
	torn := r.Logged && len(now) > 0 && len(later) > 0
	if torn {
		k.torn++
	}
	p.land(r, now)
	if len(later) == 0 {
		return
	}
	p.after(delay, func() {
		p.notef(p.name, "%s lands late", r.Name)
		p.land(r, later)
		if torn {
			k.torn--
		}
		p.audit(k)
	})
}

func (p *process) land(r twin.Request, parts []func()) {
	if len(parts) == 0 {
		return
	}
	for _, part := range parts {
		part()
	}
	switch r.Name {
	case "Checkpoints.Store":
		p.checkCheckpoints(p.keyspace(r.Keyspace))
	case "Changes.Entries":
		p.afterLogRead()
	case "Rows.WriteIndex":
		p.auditNames(p.keyspace(r.Keyspace))
	}
	if p.landed != nil {
		p.landed(r)
	}
}

// broker is the network between a process and Kafka.
type broker struct {
	topic.Log
	p *process
}

func (b broker) call(ctx context.Context, name string) error {
	d := b.p.dice(b.p.name + name)
	if err := b.p.wait(ctx, b.p.latency(d)); err != nil || !b.p.faulty(d) {
		return err
	}
	b.p.step(func() { b.p.notef(b.p.name, "%s fails", name) })
	return errInjected
}

func (b broker) Bounds(ctx context.Context) ([]topic.Bounds, error) {
	if err := b.call(ctx, "Log.Bounds"); err != nil {
		return nil, err
	}
	return b.Log.Bounds(ctx)
}

func (b broker) OffsetsAt(ctx context.Context, t time.Time) ([]int64, error) {
	if err := b.call(ctx, "Log.OffsetsAt"); err != nil {
		return nil, err
	}
	return b.Log.OffsetsAt(ctx, t)
}

func (b broker) Read(ctx context.Context, from map[int]topic.Position) (topic.Reader, error) {
	if err := b.call(ctx, "Log.Read"); err != nil {
		return nil, err
	}
	reader, err := b.Log.Read(ctx, from)
	return &fetcher{Reader: reader, p: b.p}, err
}

func (b broker) Join(ctx context.Context, group string) (topic.Member, error) {
	if err := b.call(ctx, "Log.Join"); err != nil {
		return nil, err
	}
	m, err := b.Log.Join(ctx, group)
	return member{m, b.p}, err
}

// fetcher delays fetches, and stalls a partition now and then.
type fetcher struct {
	topic.Reader
	p    *process
	held []topic.Fetch
}

func (f *fetcher) Poll(ctx context.Context) (fetches []topic.Fetch, err error) {
	if len(f.held) == 0 {
		f.held, err = f.Reader.Poll(ctx)
		if err != nil {
			return nil, err
		}
	}
	d := f.p.dice(f.p.name + "Log.Poll")
	if f.p.faulty(d) {
		fetches = []topic.Fetch{{Partition: f.held[0].Partition, Stalled: errInjected}}
	} else {
		n := pick(d, 1, len(f.held), len(f.held))
		fetches, f.held = f.held[:n], f.held[n:]
		if last := &fetches[n-1]; n > 1 && len(last.Records) > 0 && d.chance(0.1) {
			last.Records = lengthen(last.Records)
		}
	}
	return fetches, f.p.wait(ctx, f.p.latency(d))
}

var filler = []byte(`{"specversion":"1.0","type":"` + foreignType + `"}`)

// lengthen adds someone else's records, until a fetch is long enough for a round to end within it.
func lengthen(records []topic.Record) []topic.Record {
	other := records[len(records)-1]
	other.Value = filler
	return slices.Concat(records, slices.Repeat([]topic.Record{other}, 256))
}

// member stays in its group for a while after its process is killed.
type member struct {
	topic.Member
	p *process
}

func (m member) Close() {
	m.p.step(func() {
		if m.p.killed {
			m.p.after(sessionTimeout, m.Member.Close)
		} else {
			m.Member.Close()
		}
	})
}
