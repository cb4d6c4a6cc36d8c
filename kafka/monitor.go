package kafka

import (
	"cmp"
	"fmt"
	"maps"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

const (
	reportEvery    = 500 * time.Millisecond
	stallAfter     = 6  // reports in a row that a partition may wait for its records
	stallAfterBusy = 30 // the same limit while large replies for other partitions are arriving
)

// monitor asks for the bounds of the partitions, and wakes Poll with them, until the reader is closed.
func (r *reader) monitor(meta *metadata, positions map[int]topic.Position, ids []int) {
	for {
		r.report.Store(new(r.client.survey(r.ctx, meta, ids)))
		if wake := r.wake.Load(); wake != nil {
			(*wake)()
		}
		if fault.Sleep(r.ctx, reportEvery) != nil {
			return
		}
		now, err := r.client.metadataFor(r.ctx, positions)
		if err == nil && !maps.Equal(now.leaders, meta.leaders) {
			meta, err = now, r.consumer.UpdateSeedBrokers(now.from)
		}
		if topic.Final(err) != nil {
			r.cancel(err)
		}
	}
}

// takeReport adds a Fetch that says where the partition ends, or why it is stalled.
func (r *reader) takeReport(id int, p *partition, news *report) error {
	bounds := news.bounds[id]
	switch {
	case !p.heard.Before(news.asked): // records arrived after the report was asked for
		return nil
	case news.errs[id] != nil:
		r.checkAgain(id, p) // the broker may come back with another log
		r.fetches = append(r.fetches, topic.Fetch{Partition: id, Stalled: news.errs[id]})
		return topic.Final(news.errs[id])
	case p.at.Next < bounds.Start && !r.checking:
		return topic.Gap(r.client.Name(), id, p.at.Next, bounds.Start)
	case p.at.Next > bounds.High && !p.checked:
		return topic.Replaced(r.client.Name(), "partition %d ends before the checkpoint at offset %d", id, p.at.Next)
	case p.proof < bounds.Start: // there is no record to compare, or it has expired
		p.proof, p.checked = -1, true
	}
	if p.stopped {
		p.stopped = false
		r.start(id)
	}
	p.waits++
	if p.checked && p.at.Next >= bounds.End {
		p.since, p.waits = news.asked, 0
	}
	if p.waits > stallAfter && (p.err != nil || !r.consumer.busy()) || p.waits > stallAfterBusy {
		cause := r.stallCause(id, p)
		r.fetches = append(r.fetches, topic.Fetch{Partition: id, Stalled: cause})
		return topic.Final(cause)
	}
	if p.checked {
		r.fetches = append(r.fetches, topic.Fetch{Partition: id, Position: p.at, Bounds: bounds, AsOf: news.asked})
	}
	return nil
}

func (r *reader) stallCause(id int, p *partition) error {
	if err := r.consumer.connectErr.Load(); err != nil {
		return *err
	}
	return cmp.Or(p.err, fmt.Errorf("the broker holds back the records of partition %d of topic %q at offset %d; "+
		"look at the quotas (consumer_byte_rate, request_percentage) of this user and of client %q, "+
		"at reads from tiered storage, and for an open transaction", id, r.client.Name(), p.at.Next, clientID))
}
