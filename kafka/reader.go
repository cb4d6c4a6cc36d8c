package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// reader takes records from franz-go's consumer. The consumer is silent about idle
// and stalled partitions, so a monitor asks for the bounds of each (see monitor.go).
type reader struct {
	client     *Client
	consumer   *consumer
	ctx        context.Context
	cancel     context.CancelCauseFunc
	checking   bool // the reader only checks positions, and its records are not used
	partitions map[int]*partition

	// Each Poll reuses these.
	fetches []topic.Fetch
	records []topic.Record
	headers []topic.Header

	report atomic.Pointer[report]             // the monitor's last report, until Poll takes it
	wake   atomic.Pointer[context.CancelFunc] // ends Poll's wait for records
}

type partition struct {
	at      topic.Position
	proof   int64     // the offset of the record to compare with the fingerprint; -1 if none is left to compare
	checked bool      // the position is known to be in this log
	stopped bool      // removed from the consumer after an error; the next report adds it again
	heard   time.Time // when records were last taken
	since   time.Time // the next records will come in a reply made after this
	waits   int       // reports in a row for which its records have not come
	err     error     // the error of its last fetch
}

// start has the consumer read from the fingerprint's record, if that is still to be compared.
func (r *reader) start(ids ...int) {
	offsets := map[int32]kgo.Offset{}
	for _, id := range ids {
		if p := r.partitions[id]; p.proof >= 0 {
			offsets[int32(id)] = kgo.NewOffset().At(p.proof)
		} else if !r.checking {
			offsets[int32(id)] = kgo.NewOffset().At(p.at.Next)
		}
	}
	r.consumer.AddConsumePartitions(map[string]map[int32]kgo.Offset{r.client.Name(): offsets})
}

func (r *reader) Close() { r.cancel(nil) }

// Drop pauses the partition, because franz-go would close its connections to remove it.
func (r *reader) Drop(id int) {
	delete(r.partitions, id)
	r.consumer.PauseFetchPartitions(map[string][]int32{r.client.Name(): {int32(id)}})
}

func (r *reader) Poll(ctx context.Context) ([]topic.Fetch, error) {
	// Clear the leftovers of the last Poll, or they would keep its replies in memory.
	defer func(records []topic.Record, headers []topic.Header) {
		clear(records[min(len(r.records), len(records)):])
		clear(headers[min(len(r.headers), len(headers)):])
	}(r.records, r.headers)
	r.fetches, r.records, r.headers = r.fetches[:0], r.records[:0], r.headers[:0]
	for {
		if err := cmp.Or(context.Cause(r.ctx), context.Cause(ctx)); err != nil {
			r.cancel(err)
			return nil, err
		}
		if len(r.fetches) > 0 {
			return r.fetches, nil
		}
		if err := r.poll(ctx); err != nil {
			r.cancel(err)
		}
	}
}

// poll waits for records or a report, and takes all that there is of both.
func (r *reader) poll(ctx context.Context) error {
	waiting, wake := context.WithCancel(ctx)
	defer wake()
	r.wake.Store(&wake)
	if r.report.Load() != nil {
		waiting = nil // with a nil context, franz-go returns what it has at once
	}
	began := time.Now()
	polled := r.consumer.PollFetches(waiting)
	r.consumer.adapt()
	r.records = slices.Grow(r.records, polled.NumRecords())
	var err error
	for _, fetch := range polled {
		for _, t := range fetch.Topics {
			err = cmp.Or(err, r.checkID(ctx, t))
			for _, fetched := range t.Partitions {
				if p := r.partitions[int(fetched.Partition)]; p != nil && err == nil {
					err = cmp.Or(r.take(p, fetched, began), r.fail(p, fetched))
				}
			}
		}
	}
	if news := r.report.Swap(nil); news != nil && r.ctx.Err() == nil {
		for id, p := range r.partitions {
			err = cmp.Or(err, r.takeReport(id, p, news))
		}
	}
	return err
}

// logAppendTime is the type of a timestamp that the broker gave.
const logAppendTime = 1

// take turns a partition's part of a reply into a Fetch.
func (r *reader) take(p *partition, fetched kgo.FetchPartition, began time.Time) error {
	if len(fetched.Records) == 0 {
		return nil
	}
	id, first := int(fetched.Partition), len(r.records)
	if err := r.checkRecords(p, fetched); err != nil {
		return err
	}
	brokerDated := false
	for _, record := range fetched.Records {
		if record.Offset >= p.at.Next && !record.Attrs.IsControl() {
			r.records = append(r.records, r.convert(record))
			brokerDated = record.Attrs.TimestampType() == logAppendTime
		}
		p.at.Next = max(p.at.Next, record.Offset+1)
		record.Recycle()
	}
	records := slices.Clip(r.records[first:])
	if len(records) > 0 {
		p.at.Fingerprint = records[len(records)-1].Fingerprint()
	}
	p.checked = p.checked || p.at.Next <= fetched.HighWatermark
	if p.checked {
		bounds := topic.Bounds{Start: fetched.LogStartOffset, End: fetched.LastStableOffset, High: fetched.HighWatermark}
		r.fetches = append(r.fetches, topic.Fetch{
			Partition: id, Records: records, Position: p.at, Bounds: bounds, BrokerDated: brokerDated, AsOf: p.since,
		})
		p.heard = time.Now()
	}
	p.proof, p.since, p.waits, p.err = -1, began, 0, nil
	r.consumer.connectErr.Store(nil)
	return nil
}

func (r *reader) convert(record *kgo.Record) topic.Record {
	first, size := len(r.headers), len(record.Key)+len(record.Value)
	for _, h := range record.Headers[:min(len(record.Headers), topic.MaxHeaders)] {
		r.headers = append(r.headers, topic.Header(h))
		size += len(h.Key) + len(h.Value)
	}
	return topic.Record{
		Partition: int(record.Partition), Offset: record.Offset, Timestamp: timestamp(record.Timestamp),
		Key: record.Key, Value: record.Value, Headers: slices.Clip(r.headers[first:]),
		Truncated: size > topic.MaxRecordBytes || len(record.Headers) > topic.MaxHeaders,
	}
}

// timestamp returns the zero time if the record has none. franz-go multiplies
// milliseconds by a million (64 × 15625), which overflows after the year 2262.
// Such a time is no longer a whole millisecond, and the multiplication is undone.
func timestamp(t time.Time) time.Time {
	const inverse = 0x790fb65668c26139 // of 15625, modulo 2⁶⁴
	if t.Nanosecond()%1e6 != 0 {
		return time.UnixMilli(int64(uint64(t.UnixNano()) * inverse >> 6))
	}
	if t.UnixMilli() <= 0 {
		return time.Time{}
	}
	return t
}

// fail returns a fetch's error if that ends the reading, and otherwise keeps it for the next report.
func (r *reader) fail(p *partition, fetched kgo.FetchPartition) error {
	if fetched.Err == nil || errors.Is(fetched.Err, errFull) {
		return nil
	}
	if _, ok := errors.AsType[*kgo.ErrDataLoss](fetched.Err); ok {
		return topic.Replaced(r.client.Name(), "an election has dropped offsets of partition %d before %d, which were read",
			fetched.Partition, p.at.Next)
	}
	if batch, ok := errors.AsType[*kgo.ErrDecompressTooLarge](fetched.Err); ok {
		return fault.Permanent("%w: offsets %d to %d of partition %d of topic %q would take more than %d MiB",
			ErrInflated, batch.Offset, batch.NextOffset-1, batch.Partition, r.client.Name(), r.client.config.MaxInflatedBytes>>20)
	}
	cause := fetched.Err
	if _, ok := errors.AsType[*kerr.Error](cause); ok {
		cause = r.client.translate("", cause)
	}
	p.err = fmt.Errorf("cannot read partition %d at offset %d: %w", fetched.Partition, p.at.Next, cause)
	if !kerr.IsRetriable(fetched.Err) {
		r.checkAgain(int(fetched.Partition), p) // the log may have been cut, or franz-go may skip what it cannot parse
	}
	return topic.Final(p.err)
}

// checkAgain stops reading a partition until the next report, and then compares its fingerprint.
func (r *reader) checkAgain(id int, p *partition) {
	if !p.stopped {
		r.consumer.RemoveConsumePartitions(map[string][]int32{r.client.Name(): {int32(id)}})
	}
	p.proof, p.checked, p.stopped = p.at.RecordOffset(), false, true
}
