package twin

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// fetchOffsets is how many offsets of a partition one Poll covers.
const fetchOffsets = 100

// Topic is the broker's side of a topic. It is safe for concurrent use.
type Topic struct {
	name string

	mu         sync.Mutex
	changed    chan struct{} // closed and replaced at every change
	id         int
	partitions []logPartition // none while the topic is deleted
	settings   topic.Settings
	groups     map[string]*group
}

type logPartition struct {
	start   int64
	records []*topic.Record // by offset; nil where a reader skips
}

// NewTopic returns an empty topic that keeps all its history.
func NewTopic(name string, partitions int) *Topic {
	t := &Topic{name: name, changed: make(chan struct{}), settings: topic.Settings{Replicas: 1, Brokers: 1}, groups: map[string]*group{}}
	t.Recreate(partitions)
	return t
}

func (t *Topic) change(do func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	do()
	t.notify()
}

func (t *Topic) notify() {
	close(t.changed)
	t.changed = make(chan struct{})
}

// await gives up the lock until a change, the deadline or the end of ctx.
func (t *Topic) await(ctx context.Context, deadline time.Time) {
	changed := t.changed
	t.mu.Unlock()
	defer t.mu.Lock()
	select {
	case <-changed:
	case <-time.After(time.Until(deadline)):
	case <-ctx.Done():
	}
}

// Append commits records just as they are given, timestamps too, and returns
// the offset of the first. The caller must not change their bytes afterwards.
func (t *Topic) Append(partition int, records ...topic.Record) (first int64) {
	t.change(func() {
		p := &t.partitions[partition]
		first = int64(len(p.records))
		for _, r := range records {
			r.Partition, r.Offset = partition, int64(len(p.records))
			if len(r.Headers) > topic.MaxHeaders {
				r.Headers, r.Truncated = r.Headers[:topic.MaxHeaders], true
			}
			p.records = append(p.records, &r)
		}
	})
	return first
}

// Skip uses up offsets that no reader sees, as markers and aborted records do.
func (t *Topic) Skip(partition, offsets int) {
	t.change(func() {
		p := &t.partitions[partition]
		p.records = append(p.records, make([]*topic.Record, offsets)...)
	})
}

// Trim removes a partition's records before offset, as retention would.
func (t *Topic) Trim(partition int, offset int64) {
	t.change(func() {
		p := &t.partitions[partition]
		p.start = min(max(p.start, offset), int64(len(p.records)))
	})
}

// AddPartitions grows the topic by count.
func (t *Topic) AddPartitions(count int) {
	t.change(func() {
		t.partitions = append(t.partitions, make([]logPartition, count)...)
		t.rebalance()
	})
}

// Recreate puts an empty topic in this one's place.
func (t *Topic) Recreate(partitions int) {
	t.change(func() {
		t.id++
		t.partitions = make([]logPartition, partitions)
		t.rebalance()
	})
}

// Delete removes the topic, until Recreate.
func (t *Topic) Delete() { t.Recreate(0) }

// Configure sets what [Log.Settings] reports, and so whether fetches say that the broker dated them.
func (t *Topic) Configure(settings topic.Settings) { t.change(func() { t.settings = settings }) }

// Log is one process's client of a [Topic]. Like a real one, it reads only the
// first topic that it finds under the name.
type Log struct {
	topic *Topic
	id    int
}

var _ topic.Log = (*Log)(nil)

// Open returns a new client.
func (t *Topic) Open() *Log { return &Log{topic: t} }

// Name implements [topic.Log].
func (l *Log) Name() string { return l.topic.name }

// locate fails if the topic is gone or is another. The caller holds its lock.
func (l *Log) locate(ctx context.Context) error {
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case len(l.topic.partitions) == 0:
		return fault.Errorf(topic.ErrNotFound, "topic %q does not exist", l.Name())
	case l.id != 0 && l.id != l.topic.id:
		return topic.Replaced(l.Name(), "its id has changed since this process began")
	}
	l.id = l.topic.id
	return nil
}

// Bounds implements [topic.Log].
func (l *Log) Bounds(ctx context.Context) (bounds []topic.Bounds, err error) {
	l.topic.mu.Lock()
	defer l.topic.mu.Unlock()
	if err := l.locate(ctx); err != nil {
		return nil, err
	}
	for _, p := range l.topic.partitions {
		bounds = append(bounds, p.bounds())
	}
	return bounds, nil
}

// OffsetsAt implements [topic.Log].
func (l *Log) OffsetsAt(ctx context.Context, t time.Time) (offsets []int64, err error) {
	l.topic.mu.Lock()
	defer l.topic.mu.Unlock()
	if err := l.locate(ctx); err != nil {
		return nil, err
	}
	reaches := func(r *topic.Record) bool { return r != nil && r.Timestamp.UnixMilli() >= t.UnixMilli() }
	for _, p := range l.topic.partitions {
		offset := int64(topic.NoOffset)
		if i := slices.IndexFunc(p.records[p.start:], reaches); i >= 0 {
			offset = p.start + int64(i)
		}
		offsets = append(offsets, offset)
	}
	return offsets, nil
}

// AvailableBounds implements [topic.Log].
func (l *Log) AvailableBounds(ctx context.Context) (map[int]topic.Bounds, error) {
	bounds, err := l.Bounds(ctx)
	return maps.Collect(slices.All(bounds)), err
}

// Partitions implements [topic.Log].
func (l *Log) Partitions(ctx context.Context) (int, error) {
	bounds, err := l.Bounds(ctx)
	return len(bounds), err
}

func (p logPartition) bounds() topic.Bounds {
	return topic.Bounds{Start: p.start, End: int64(len(p.records)), High: int64(len(p.records))}
}

// Settings implements [topic.Log].
func (l *Log) Settings(ctx context.Context) (topic.Settings, error) {
	l.topic.mu.Lock()
	defer l.topic.mu.Unlock()
	return l.topic.settings, l.locate(ctx)
}

// Check implements [topic.Log].
func (l *Log) Check(ctx context.Context, positions map[int]topic.Position) error {
	_, err := l.Read(ctx, positions)
	return err
}

// Read implements [topic.Log].
func (l *Log) Read(ctx context.Context, positions map[int]topic.Position) (topic.Reader, error) {
	l.topic.mu.Lock()
	defer l.topic.mu.Unlock()
	if err := l.locate(ctx); err != nil {
		return nil, err
	}
	r := &logReader{log: l, positions: maps.Clone(positions)}
	ofTopic := fmt.Sprint(topic.IDPrefix, l.id)
	for _, partition := range slices.Sorted(maps.Keys(positions)) {
		at := positions[partition]
		if at.Next == 0 || at.Fingerprint == "" {
			at.Fingerprint = ofTopic
		}
		if partition >= len(l.topic.partitions) || !l.topic.partitions[partition].holds(at, ofTopic) {
			return nil, topic.Replaced(l.Name(), "the checkpoint of partition %d is not of it", partition)
		}
		r.positions[partition] = at
	}
	return r, nil
}

func (p logPartition) holds(at topic.Position, ofTopic string) bool {
	if at.Next > p.bounds().End {
		return false
	}
	offset := at.RecordOffset()
	if offset < 0 {
		return at.Fingerprint == ofTopic
	}
	for between := max(offset+1, p.start); between < at.Next; between++ {
		if p.records[between] != nil {
			return false // the fingerprint is of the last record before the position
		}
	}
	return offset < p.start || offset < p.bounds().End && p.records[offset] != nil && p.records[offset].Matches(at.Fingerprint)
}

type logReader struct {
	log       *Log
	positions map[int]topic.Position
	due       time.Time // when even idle partitions are reported
}

func (r *logReader) Close() {}

func (r *logReader) Drop(partition int) { delete(r.positions, partition) }

func (r *logReader) Poll(ctx context.Context) ([]topic.Fetch, error) {
	t := r.log.topic
	t.mu.Lock()
	defer t.mu.Unlock()
	for {
		if err := r.log.locate(ctx); err != nil {
			return nil, err
		}
		var fetches []topic.Fetch
		now, moved := time.Now(), false
		for _, partition := range slices.Sorted(maps.Keys(r.positions)) {
			p := t.partitions[partition]
			f := topic.Fetch{Partition: partition, Position: r.positions[partition], Bounds: p.bounds(), AsOf: now}
			if f.Next < f.Start {
				return nil, topic.Gap(t.name, partition, f.Next, f.Start)
			}
			for _, record := range p.records[f.Next:min(f.End, f.Next+fetchOffsets)] {
				f.Next++
				moved = true
				if record != nil {
					f.Records = append(f.Records, *record)
				}
			}
			if n := len(f.Records); n > 0 {
				f.Fingerprint, f.BrokerDated = f.Records[n-1].Fingerprint(), t.settings.MaxClockLead == 0
			}
			r.positions[partition] = f.Position
			fetches = append(fetches, f)
		}
		if moved || !now.Before(r.due) {
			r.due = now.Add(500 * time.Millisecond)
			if len(fetches) > 0 {
				return fetches, nil
			}
		}
		t.await(ctx, r.due)
	}
}
