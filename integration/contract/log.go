package contract

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// Topic is what producers and operators do to the topic behind a [topic.Log].
// Each method returns once a client can see its effect.
type Topic interface {
	// Open returns a new client.
	Open() topic.Log
	// Append commits records with their own timestamps.
	Append(partition int, records ...topic.Record) (first int64)
	// Skip uses up two or more offsets with an aborted transaction.
	Skip(partition, offsets int)
	Trim(partition int, offset int64)
	AddPartitions(count int)
	Delete()
	// Recreate follows Delete.
	Recreate(partitions int)
	Committed(group string) map[int]int64
}

// RunLog tests a [topic.Log]. The function with calls each test on a new, empty
// topic of two partitions.
func RunLog(t *testing.T, with func(t *testing.T, test func(*testing.T, Topic))) {
	for name, test := range map[string]func(logSuite){
		"records arrive whole and in order": logSuite.order,
		"headers past the limit are cut":    logSuite.manyHeaders,
		"positions pass what readers skip":  logSuite.skips,
		"idle partitions are reported":      logSuite.idle,
		"a dropped partition is left out":   logSuite.dropped,
		"positions of another topic":        logSuite.foreignPositions,
		"a record where there was none":     logSuite.filledSkip,
		"re-created under a client":         logSuite.recreated,
		"deleted":                           logSuite.deleted,
		"retention gap":                     logSuite.gap,
		"offsets are found by time":         logSuite.byTime,
		"a group owns each partition once":  logSuite.shares,
		"a group follows a growing topic":   logSuite.growth,
		"a group mirrors offsets":           logSuite.mirror,
	} {
		t.Run(name, func(t *testing.T) {
			with(t, func(t *testing.T, subject Topic) {
				ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
				defer cancel()
				test(logSuite{subject, t, ctx, subject.Open()})
			})
		})
	}
}

type logSuite struct {
	Topic
	t   *testing.T
	ctx context.Context
	log topic.Log
}

type positions = map[int]topic.Position

func (s logSuite) ok(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s logSuite) fails(err error, kinds ...error) {
	s.t.Helper()
	for _, kind := range kinds {
		if !errors.Is(err, kind) {
			s.t.Fatalf("got %v, want %q", err, kind)
		}
	}
}

func same[T any](s logSuite, got, want T) {
	s.t.Helper()
	if diff := cmp.Diff(want, got, cmp.FilterValues(func(_, _ []topic.Header) bool { return true }, cmpopts.EquateEmpty())); diff != "" {
		s.t.Fatalf("-want +got:\n%s", diff)
	}
}

// write appends a record for each value, and returns them as a reader should.
func (s logSuite) write(partition int, values ...string) []topic.Record {
	var records []topic.Record
	for _, value := range values {
		records = append(records, topic.Record{Timestamp: time.Now().Truncate(time.Millisecond), Value: []byte(value)})
	}
	return s.place(partition, records...)
}

func (s logSuite) place(partition int, records ...topic.Record) []topic.Record {
	first := s.Append(partition, records...)
	for i := range records {
		records[i].Partition, records[i].Offset = partition, first+int64(i)
	}
	return records
}

func (s logSuite) read(from positions) topic.Reader {
	s.t.Helper()
	r, err := s.log.Read(s.ctx, from)
	s.ok(err)
	s.t.Cleanup(r.Close)
	return r
}

// until polls until the partition reaches next. It returns that fetch, with all the records on the way.
func (s logSuite) until(r topic.Reader, partition int, next int64) topic.Fetch {
	s.t.Helper()
	var records []topic.Record
	for {
		fetches, err := r.Poll(s.ctx)
		s.ok(err)
		for _, f := range fetches {
			if f.Partition != partition || f.Stalled != nil {
				continue
			}
			for _, record := range f.Records {
				record.Key, record.Value, record.Headers = slices.Clone(record.Key), slices.Clone(record.Value), slices.Clone(record.Headers)
				for i, h := range record.Headers {
					record.Headers[i].Value = slices.Clone(h.Value)
				}
				records = append(records, record)
			}
			if f.Next >= next {
				f.Records = records
				return f
			}
		}
	}
}

// end polls until the reading ends, and demands that no record comes first.
func (s logSuite) end(r topic.Reader) error {
	s.t.Helper()
	for {
		fetches, err := r.Poll(s.ctx)
		if err != nil {
			return err
		}
		for _, f := range fetches {
			same(s, len(f.Records), 0)
		}
	}
}

func (s logSuite) order() {
	now := time.Now().Truncate(time.Millisecond)
	want := s.place(1,
		topic.Record{Timestamp: now, Key: []byte("k"), Value: []byte("v"), Headers: []topic.Header{{Key: "a", Value: []byte("1")}, {Key: "null"}}},
		topic.Record{Timestamp: now.Add(-time.Minute), Key: []byte{}, Value: []byte{}},
		topic.Record{Timestamp: now},
	)
	var many []string
	for i := range 500 {
		many = append(many, fmt.Sprint(i))
	}
	want = append(want, s.write(1, many...)...)
	r := s.read(positions{0: {}, 1: {}})
	got := s.until(r, 1, 503)
	same(s, got.Records, want)

	later := s.write(1, "later")
	same(s, s.until(r, 1, 504).Records, later)
	s.log = s.Open()
	same(s, s.until(s.read(positions{1: got.Position}), 1, 504).Records, later)
	same(s, s.until(s.read(positions{1: {Next: 250}}), 1, 504).Records, append(want[250:], later...))
}

func (s logSuite) manyHeaders() {
	headers := make([]topic.Header, topic.MaxHeaders+1)
	for i := range headers {
		headers[i] = topic.Header{Key: fmt.Sprint(i), Value: []byte("v")}
	}
	over := topic.Record{Timestamp: time.Now().Truncate(time.Millisecond), Key: []byte("k"), Value: []byte("v"), Headers: headers}
	within := over
	within.Headers = headers[:topic.MaxHeaders]
	want := s.place(0, within, over)
	want[1].Headers, want[1].Truncated = within.Headers, true
	got := s.until(s.read(positions{0: {}}), 0, 2)
	same(s, got.Records, want)
	s.ok(s.log.Check(s.ctx, positions{0: got.Position}))
}

func (s logSuite) skips() {
	s.Skip(0, 3)
	r := s.read(positions{0: {}})
	skipped := s.until(r, 0, 3)
	same(s, len(skipped.Records), 0)
	want := s.write(0, "kept")
	s.Skip(0, 2)
	got := s.until(r, 0, 6)
	same(s, got.Records, want)
	same(s, got.Next, 6)
	s.ok(s.Open().Check(s.ctx, positions{0: skipped.Position}))
	s.ok(s.Open().Check(s.ctx, positions{0: got.Position}))
	bounds, err := s.log.Bounds(s.ctx)
	s.ok(err)
	same(s, bounds, []topic.Bounds{{End: 6, High: 6}, {}})
	available, err := s.log.AvailableBounds(s.ctx)
	s.ok(err)
	same(s, available, map[int]topic.Bounds{0: bounds[0], 1: bounds[1]})
	count, err := s.log.Partitions(s.ctx)
	s.ok(err)
	same(s, count, 2)
}

func (s logSuite) idle() {
	s.write(0, "a")
	r := s.read(positions{0: {}, 1: {}})
	same(s, s.until(r, 0, 1).Bounds, topic.Bounds{End: 1, High: 1})
	for since := time.Now(); s.until(r, 1, 0).AsOf.Before(since); {
		s.t.Log("that report was of an earlier moment")
	}
	ended, cancel := context.WithCancel(s.ctx)
	cancel()
	_, err := r.Poll(ended)
	s.fails(err, context.Canceled)
}

func (s logSuite) dropped() {
	r := s.read(positions{0: {}, 1: {}})
	s.until(r, 0, 0)
	r.Drop(0)
	s.write(0, "a")
	s.write(1, "b")
	for next := int64(0); next < 1; {
		fetches, err := r.Poll(s.ctx)
		s.ok(err)
		for _, f := range fetches {
			same(s, f.Partition, 1)
			next = f.Next
		}
	}
}

func (s logSuite) foreignPositions() {
	s.write(0, "a", "b")
	s.Skip(1, 2)
	ofRecord := s.until(s.read(positions{0: {}}), 0, 2).Position
	ofTopic := s.until(s.read(positions{1: {}}), 1, 2).Position
	s.Delete()
	s.Recreate(2)
	s.write(0, "a", "other", "c")
	s.write(1, "a", "b", "c")
	s.log = s.Open()
	for _, foreign := range []positions{{0: ofRecord}, {0: {}, 1: ofTopic}, {0: {Next: 4}}, {2: {Next: 1}}} {
		s.fails(s.log.Check(s.ctx, foreign), topic.ErrReplaced, fault.ErrPermanent)
		_, err := s.log.Read(s.ctx, foreign)
		s.fails(err, topic.ErrReplaced, fault.ErrPermanent)
	}
	s.ok(s.log.Check(s.ctx, positions{0: {Next: 3}, 1: {Fingerprint: ofTopic.Fingerprint}}))
}

// The last record before the position is the same in both logs.
func (s logSuite) filledSkip() {
	last := s.write(0, "a")
	s.Skip(0, 2)
	at := s.until(s.read(positions{0: {}}), 0, 3).Position
	s.Delete()
	s.Recreate(2)
	s.place(0, last...)
	s.write(0, "b", "c", "d")
	s.fails(s.Open().Check(s.ctx, positions{0: at}), topic.ErrReplaced, fault.ErrPermanent)
}

func (s logSuite) recreated() {
	s.write(0, "old")
	r := s.read(positions{0: {}})
	s.until(r, 0, 1)
	s.Delete()
	s.Recreate(2)
	s.write(0, "new", "newer")
	s.fails(s.end(r), topic.ErrReplaced, fault.ErrPermanent)
	_, err := s.log.Bounds(s.ctx)
	s.fails(err, topic.ErrReplaced, fault.ErrPermanent)
	_, err = s.log.Read(s.ctx, positions{0: {}})
	s.fails(err, topic.ErrReplaced, fault.ErrPermanent)
}

func (s logSuite) deleted() {
	r, m := s.read(positions{0: {}}), s.join()
	assignment := s.next(m)
	s.Delete()
	s.fails(s.end(r), topic.ErrNotFound)
	s.revoked(assignment)
	_, err := m.Next(s.ctx)
	s.fails(err, topic.ErrNotFound)
	_, err = s.Open().Bounds(s.ctx)
	s.fails(err, topic.ErrNotFound)
	_, err = s.Open().Settings(s.ctx)
	s.fails(err, topic.ErrNotFound)
	_, err = s.Open().Join(s.ctx, s.log.Name())
	s.fails(err, topic.ErrNotFound)
}

func (s logSuite) gap() {
	s.write(0, "a", "b")
	at := s.until(s.read(positions{0: {}}), 0, 2).Position
	rest := s.write(0, "c", "d")
	s.Trim(0, 2)
	got := s.until(s.read(positions{0: at}), 0, 4)
	same(s, got.Records, rest)
	same(s, got.Bounds, topic.Bounds{Start: 2, End: 4, High: 4})
	s.Trim(0, 3)
	s.ok(s.log.Check(s.ctx, positions{0: at}))
	s.fails(s.end(s.read(positions{0: at})), topic.ErrGap)
	s.fails(s.end(s.read(positions{0: {}})), topic.ErrGap)
}

func (s logSuite) join() topic.Member {
	s.t.Helper()
	m, err := s.Open().Join(s.ctx, s.log.Name())
	s.ok(err)
	s.t.Cleanup(m.Close)
	return m
}

func (s logSuite) next(m topic.Member) topic.Assignment {
	s.t.Helper()
	assignment, err := m.Next(s.ctx)
	s.ok(err)
	return assignment
}

func (s logSuite) revoked(a topic.Assignment) {
	s.t.Helper()
	select {
	case <-a.Revoked:
	case <-s.ctx.Done():
		s.t.Fatal("the assignment was never revoked")
	}
}

func (s logSuite) shares() {
	first, second := s.join(), s.join()
	alone := s.next(first)
	same(s, alone.Partitions, []int{0, 1})

	var theirs topic.Assignment
	joined := make(chan error, 1)
	go func() {
		var err error
		theirs, err = second.Next(s.ctx)
		joined <- err
	}()
	s.revoked(alone)
	mine := s.next(first)
	s.ok(<-joined)
	same(s, len(mine.Partitions), 1)
	same(s, theirs.Partitions, []int{1 - mine.Partitions[0]})

	second.Close()
	s.revoked(mine)
	same(s, s.next(first).Partitions, []int{0, 1})
}

func (s logSuite) growth() {
	m := s.join()
	before := s.next(m)
	s.AddPartitions(1)
	s.revoked(before)
	same(s, s.next(m).Partitions, []int{0, 1, 2})
}

func (s logSuite) mirror() {
	assignment := s.next(s.join())
	assignment.Commit(map[int]int64{0: 3, 1: 4})
	assignment.Commit(map[int]int64{1: 5})
	for !cmp.Equal(s.Committed(s.log.Name()), map[int]int64{0: 3, 1: 5}) {
		s.ok(fault.Sleep(s.ctx, 50*time.Millisecond))
	}
}

func (s logSuite) byTime() {
	base := time.Now().Add(-time.Minute).Truncate(time.Millisecond)
	for _, seconds := range []time.Duration{1, 5, 2, 7} { // as producers may date them
		s.place(0, topic.Record{Timestamp: base.Add(seconds * time.Second), Value: []byte("x")})
	}
	check := func(at time.Time, want int64) {
		s.t.Helper()
		offsets, err := s.log.OffsetsAt(s.ctx, at)
		s.ok(err)
		same(s, offsets, []int64{want, topic.NoOffset})
	}
	check(time.UnixMilli(-1), 0)
	check(base.Add(time.Second+time.Microsecond), 0)
	check(base.Add(2*time.Second), 1)
	check(base.Add(6*time.Second), 3)
	check(base.Add(8*time.Second), topic.NoOffset)
	s.Trim(0, 2)
	check(base, 2)
}
