package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

const (
	idleWait = 500 * time.Millisecond // for new records
	silence  = 3 * time.Second        // after which a fetch counts as stalled
)

// reader keeps one fetch in flight to each leader. Only Poll touches its state:
// a request runs on a goroutine of its own, which hands back a function to apply.
type reader struct {
	client     *Client
	links      *links
	layout     *layout
	partitions map[int]*partition
	busy       map[string]bool // by leader
	locating   bool
	done       chan func()
	answered   []*ask // and not yet decoded
	decoder    decoder
	news       []topic.Fetch
	err        error
}

type partition struct {
	at      topic.Position
	checked leader // in whose log the position is known to be
	end     int64  // -1 until it is reported, and after a fault
	served  time.Time

	asked    time.Time // zero unless a fetch is in flight
	link     *link
	stalled  error
	reported time.Time // the stall
	retry    time.Time
	waits    backoff.BackOff
}

// Read implements [topic.Log]. A position that cannot be checked for now holds
// up only its own partition, and is checked before that is read.
func (c *Client) Read(ctx context.Context, positions map[int]topic.Position) (topic.Reader, error) {
	r := &reader{
		client: c, links: c.newLinks(c.links.life), done: make(chan func()),
		partitions: map[int]*partition{}, busy: map[string]bool{},
	}
	asks, err := withLayout(ctx, c, func(l *layout) ([]*ask, error) {
		r.layout = l
		return r.links.check(ctx, l, positions)
	})
	if err != nil {
		r.Close()
		return nil, err
	}
	for _, a := range asks {
		p := &partition{at: a.from, end: -1, stalled: a.err, waits: fault.Backoff(time.Second)}
		if a.checked {
			p.checked = a.leader
		}
		r.partitions[a.partition] = p
	}
	return r, nil
}

func (r *reader) Drop(partition int) { delete(r.partitions, partition) }

func (r *reader) Close() { r.links.close() }

func (r *reader) Poll(ctx context.Context) ([]topic.Fetch, error) {
	r.decoder.reset()
	r.news = r.news[:0]
	for {
		r.collect()
		r.decode()
		if err := cmp.Or(r.err, context.Cause(ctx), r.links.life.Err()); err != nil {
			r.err = err
			return nil, err
		}
		if len(r.answered) == 0 {
			r.dispatch() // so that the brokers work while the caller does
			r.reportStalls()
		}
		if len(r.news) > 0 {
			return r.news, nil
		}
		select {
		case apply := <-r.done:
			apply()
		case <-time.After(100 * time.Millisecond):
		case <-ctx.Done():
		}
	}
}

// start runs a request in the background, and has Poll apply its outcome.
func (r *reader) start(request func(context.Context), apply func()) {
	go func() {
		request(r.links.life)
		select {
		case r.done <- apply:
		case <-r.links.life.Done():
		}
	}()
}

func (r *reader) collect() {
	for {
		select {
		case apply := <-r.done:
			apply()
		default:
			return
		}
	}
}

func (r *reader) dispatch() {
	now := time.Now()
	var asks []*ask
	leaders := map[string]bool{}
	for id, p := range r.partitions {
		leader := r.layout.leaders[id]
		leaders[leader.address] = true
		if p.asked.IsZero() && !r.busy[leader.address] && !now.Before(p.retry) {
			a := r.layout.ask(id, p.at)
			a.checked = p.checked == leader && leader.address != ""
			asks = append(asks, a)
		}
	}
	// A broker fills its reply in order, so those that have waited longest go first.
	slices.SortFunc(asks, func(a, b *ask) int { return r.partitions[a.partition].served.Compare(r.partitions[b.partition].served) })
	for address, asks := range byLeader(asks) {
		link, wait := r.links.to(address), idleWait
		for _, a := range asks {
			p := r.partitions[a.partition]
			p.asked, p.link = now, link
			if p.end < 0 {
				wait = 0 // the caller is waiting to know the end
			} else if p.end > p.at.Next && wait > 0 {
				wait = remoteWait
			}
		}
		r.busy[address] = true
		r.start(func(ctx context.Context) { link.read(ctx, asks, fetchBudget/len(leaders), wait) }, func() {
			r.busy[address] = false
			r.answered = append(r.answered, asks...)
		})
	}
}

// read fetches from positions that it has checked.
func (l *link) read(ctx context.Context, asks []*ask, budget int, wait time.Duration) {
	l.check(ctx, where(asks, func(a *ask) bool { return !a.checked }), budget)
	asks = where(asks, sound)
	l.fetch(ctx, asks, budget, wait)

	// Before Kafka 3.1 the records may be of a new topic with the old one's name.
	unsure := where(asks, func(a *ask) bool { return sound(a) && a.byName && len(a.reply.RecordBatches) > 0 })
	if len(unsure) == 0 {
		return
	}
	if now, err := l.describe(ctx); err == nil && now.id != uuid.Nil {
		if now.id != unsure[0].topicID && unsure[0].topicID != uuid.Nil {
			for _, a := range unsure {
				a.err = l.client.replaced("its id has changed since this process began")
			}
		}
		return
	}
	again := make([]*ask, len(unsure))
	for i, a := range unsure {
		again[i] = new(*a)
	}
	l.check(ctx, again, budget)
	for i, a := range unsure {
		a.err = again[i].err
	}
}

// decode turns answers into news, until there is enough for one Poll.
func (r *reader) decode() {
	for len(r.answered) > 0 && !r.decoder.full() {
		a := r.answered[0]
		r.answered[0], r.answered = nil, r.answered[1:]
		p := r.partitions[a.partition]
		if p == nil {
			continue
		}
		p.asked = time.Time{}
		records, next, err := p.link.records(&r.decoder, a)
		if err == nil {
			p.checked, p.end = a.leader, a.reply.LastStableOffset
			if next == p.at.Next && next < p.end && !a.crowded {
				err = p.link.empty(a)
			}
		}
		if err != nil {
			r.fail(p, err)
			continue
		}
		if next > p.at.Next {
			p.at.Next, p.served = next, time.Now()
		}
		if len(records) > 0 {
			p.at.Fingerprint = fingerprint(records[len(records)-1])
		}
		p.stalled = nil
		p.waits.Reset()
		r.news = append(r.news, topic.Fetch{
			Partition: a.partition, Records: records, Position: p.at, AsOf: a.sent,
			Bounds: topic.Bounds{Start: a.reply.LogStartOffset, End: p.end, High: a.reply.HighWatermark},
		})
	}
}

func (r *reader) fail(p *partition, err error) {
	if hopeless(err) {
		r.err = cmp.Or(r.err, err)
		return
	}
	p.stalled, p.retry = err, time.Now().Add(p.waits.NextBackOff())
	if errors.Is(err, errEmpty) {
		return
	}
	p.checked, p.end = leader{}, -1
	if r.locating {
		return
	}
	r.locating = true
	var found *layout
	known := len(r.layout.leaders)
	r.start(func(ctx context.Context) {
		found, err = withLayout(ctx, r.client, func(l *layout) (*layout, error) {
			if len(l.leaders) < known {
				return nil, doubt{r.client.replaced("it has %d partitions, and had %d", len(l.leaders), known)}
			}
			return l, nil
		})
	}, func() {
		r.locating = false
		if err == nil {
			r.layout = found
		} else if hopeless(err) {
			r.err = cmp.Or(r.err, err)
		}
	})
}

func (r *reader) reportStalls() {
	now := time.Now()
	for id, p := range r.partitions {
		switch {
		case p.asked.IsZero() || now.Sub(p.asked) < silence:
		case p.link.throttled.Load():
			p.stalled = p.link.empty(&ask{partition: id, from: p.at})
		case p.stalled == nil:
			p.stalled = fmt.Errorf("cannot reach Kafka at %s: no answer for %s", p.link.address, silence)
		}
		if p.stalled != nil && now.Sub(p.reported) >= time.Second {
			p.reported = now
			r.news = append(r.news, topic.Fetch{Partition: id, Stalled: p.stalled})
		}
	}
}
