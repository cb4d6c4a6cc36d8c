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
	idleWait   = 500 * time.Millisecond // for new records
	stallAfter = 3 * time.Second        // after which a fetch counts as stalled
)

// reader keeps one fetch in flight to each leader. Only Poll touches its state:
// a request runs on a goroutine of its own, which hands back a function to apply.
type reader struct {
	client     *Client
	pool       *brokerPool // nil once closed
	ctx        context.Context
	cancel     context.CancelFunc
	metadata   *metadata
	partitions map[int]*partition
	busy       map[string]bool // by leader
	refreshing bool
	refreshed  time.Time
	done       chan func()
	answered   []*partitionRequest // and not yet decoded
	decoder    decoder
	fetches    []topic.Fetch
	err        error
}

type partition struct {
	at      topic.Position
	last    batchHeader
	checked leader // in whose log the position is known to be
	end     int64  // -1 until it is reported, and after a fault
	served  time.Time

	sent     time.Time // zero unless a fetch is in flight
	broker   *broker
	stalled  error
	reported time.Time // the stall
	retry    time.Time
	backoff  backoff.BackOff
}

// Read implements [topic.Log]. A position that cannot be checked for now holds
// up only its own partition, and is checked before that is read.
func (c *Client) Read(ctx context.Context, positions map[int]topic.Position) (topic.Reader, error) {
	r := &reader{
		client: c, pool: c.borrowPool(), done: make(chan func()), refreshed: time.Now(),
		partitions: map[int]*partition{}, busy: map[string]bool{},
	}
	r.ctx, r.cancel = context.WithCancel(c.pool.ctx)
	reqs, err := withMetadata(ctx, c, func(meta *metadata) ([]*partitionRequest, error) {
		r.metadata = meta
		return r.pool.check(ctx, meta, positions)
	})
	if err != nil {
		r.Close()
		return nil, err
	}
	for _, req := range reqs {
		p := &partition{at: req.from, last: batchHeader{epoch: noEpoch}, end: -1, stalled: req.err, backoff: fault.Backoff(time.Second)}
		if req.checked {
			p.checked = req.leader
		}
		r.partitions[req.partition] = p
	}
	return r, nil
}

func (r *reader) Close() {
	r.cancel()
	switch {
	case r.pool == nil:
	case len(r.busy) > 0:
		r.pool.close()
	default:
		r.pool.giveBack()
	}
	r.pool = nil
}

func (r *reader) Poll(ctx context.Context) ([]topic.Fetch, error) {
	r.decoder.reset()
	r.fetches = r.fetches[:0]
	for {
		r.collect()
		r.decode()
		if err := cmp.Or(r.err, context.Cause(ctx), r.ctx.Err()); err != nil {
			r.err = err
			return nil, err
		}
		if time.Since(r.refreshed) > metadataTTL {
			r.refresh() // a deposed leader that is cut off goes on answering, with no news
		}
		if len(r.answered) == 0 {
			// The brokers work while the caller does, unless it may have all that it came for.
			if len(r.fetches) == 0 || !r.atEnd() {
				r.dispatch()
			}
			r.reportStalls()
		}
		if len(r.fetches) > 0 {
			return r.fetches, nil
		}
		select {
		case apply := <-r.done:
			apply()
		case <-time.After(100 * time.Millisecond):
		case <-ctx.Done():
		}
	}
}

func (r *reader) atEnd() bool {
	for _, p := range r.partitions {
		if p.end < 0 || p.at.Next < p.end {
			return false
		}
	}
	return true
}

// start runs a request in the background, and has Poll apply its outcome.
func (r *reader) start(request func(context.Context), apply func()) {
	go func() {
		request(r.ctx)
		select {
		case r.done <- apply:
		case <-r.ctx.Done():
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
	var reqs []*partitionRequest
	leaders := map[string]bool{}
	for id, p := range r.partitions {
		leader := r.metadata.leaders[id]
		leaders[leader.address] = true
		if p.sent.IsZero() && !r.busy[leader.address] && !now.Before(p.retry) {
			req := r.metadata.request(id, p.at)
			req.checked = p.checked == leader && leader.address != ""
			if p.last.epoch < leader.epoch {
				req.lastEpoch = p.last.epoch
			}
			reqs = append(reqs, req)
		}
	}
	// A broker fills its reply in order, so those that have waited longest go first.
	slices.SortFunc(reqs, func(a, b *partitionRequest) int {
		return r.partitions[a.partition].served.Compare(r.partitions[b.partition].served)
	})
	for address, reqs := range byLeader(reqs) {
		broker, budget, wait := r.pool.broker(address), fetchBudget/len(leaders), idleWait
		for _, req := range reqs {
			p := r.partitions[req.partition]
			p.sent, p.broker = now, broker
			if p.last.uncompressed {
				req.maxBytes = min(uncompressedBytes, max(partitionBytes, budget/len(reqs)))
			}
			if p.end < 0 {
				wait = 0 // the caller is waiting to know the end
			} else if p.end > p.at.Next && wait > 0 {
				wait = remoteWait
			}
		}
		r.busy[address] = true
		r.start(func(ctx context.Context) { broker.read(ctx, reqs, budget, wait) }, func() {
			delete(r.busy, address)
			r.answered = append(r.answered, reqs...)
		})
	}
}

// read fetches from positions that it has checked.
func (b *broker) read(ctx context.Context, reqs []*partitionRequest, budget int, wait time.Duration) {
	b.check(ctx, filter(reqs, unchecked), budget)
	reqs = filter(reqs, succeeded)
	b.fetch(ctx, reqs, budget, wait)

	// Before Kafka 3.1 the records may be of a new topic with the old one's name.
	byName := filter(reqs, func(req *partitionRequest) bool {
		return succeeded(req) && req.byName && len(req.reply.RecordBatches) > 0
	})
	if len(byName) == 0 {
		return
	}
	if now, err := b.fetchMetadata(ctx); err == nil && now.id != uuid.Nil {
		if now.id != byName[0].topicID && byName[0].topicID != uuid.Nil {
			for _, req := range byName {
				req.err = b.client.idChanged()
			}
		}
		return
	}
	again := make([]*partitionRequest, len(byName))
	for i, req := range byName {
		again[i] = new(*req)
	}
	b.check(ctx, again, budget)
	for i, req := range byName {
		req.err = again[i].err
	}
}

// decode turns responses into fetches, until there is enough for one Poll.
func (r *reader) decode() {
	for len(r.answered) > 0 && !r.decoder.full() {
		req := r.answered[0]
		r.answered[0], r.answered = nil, r.answered[1:]
		p := r.partitions[req.partition]
		p.sent = time.Time{}
		records, next, err := p.broker.records(&r.decoder, req)
		if err == nil {
			p.checked, p.end = req.leader, req.reply.LastStableOffset
			if next == p.at.Next && next < p.end && !req.starved {
				err = p.broker.emptyReply(req)
			}
		}
		if err != nil {
			r.fail(p, err)
			continue
		}
		if next > p.at.Next {
			p.at.Next, p.last, p.served = next, lastBatch(req.reply.RecordBatches, next), time.Now()
		}
		if len(records) > 0 {
			p.at.Fingerprint = fingerprint(records[len(records)-1])
		}
		p.stalled = nil
		p.backoff.Reset()
		r.fetches = append(r.fetches, topic.Fetch{
			Partition: req.partition, Records: records, Position: p.at, AsOf: req.sent,
			Bounds: topic.Bounds{Start: req.reply.LogStartOffset, End: p.end, High: req.reply.HighWatermark},
		})
	}
}

func (r *reader) fail(p *partition, err error) {
	if fatal(err) {
		r.err = cmp.Or(r.err, err)
		return
	}
	p.stalled, p.retry = err, time.Now().Add(p.backoff.NextBackOff())
	if errors.Is(err, errEmpty) {
		return
	}
	p.checked, p.end = leader{}, -1
	r.refresh()
}

// refresh looks for new leaders, in the background.
func (r *reader) refresh() {
	if r.refreshing {
		return
	}
	r.refreshing = true
	var found *metadata
	var err error
	known := len(r.metadata.leaders)
	r.start(func(ctx context.Context) {
		found, err = withMetadata(ctx, r.client, func(meta *metadata) (*metadata, error) {
			if len(meta.leaders) < known {
				return nil, tentative{r.client.replaced("it has %d partitions, and had %d", len(meta.leaders), known)}
			}
			return meta, nil
		})
	}, func() {
		r.refreshing, r.refreshed = false, time.Now()
		if err == nil {
			r.metadata = found
		} else if fatal(err) {
			r.err = cmp.Or(r.err, err)
		}
	})
}

func (r *reader) reportStalls() {
	now := time.Now()
	for id, p := range r.partitions {
		switch {
		case p.sent.IsZero() || now.Sub(p.sent) < stallAfter:
		case p.broker.throttled.Load():
			p.stalled = p.broker.emptyReply(&partitionRequest{partition: id, from: p.at})
		case p.stalled == nil:
			p.stalled = fmt.Errorf("cannot reach Kafka at %s: no answer for %s", p.broker.address, stallAfter)
		}
		if p.stalled != nil && now.Sub(p.reported) >= time.Second {
			p.reported = now
			r.fetches = append(r.fetches, topic.Fetch{Partition: id, Stalled: p.stalled})
		}
	}
}
