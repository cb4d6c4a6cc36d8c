package integration_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/events/publish"
	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/kafka"
)

// readAll visits every committed record, and returns the positions at the end.
func (b brokerTopic) readAll(visit func(topic.Record)) map[int]topic.Position {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.t.Context(), harness.Patience)
	defer cancel()
	client := b.client()
	bounds, err := client.Bounds(ctx)
	b.must(err)
	at := map[int]topic.Position{}
	for partition := range bounds {
		at[partition] = topic.Position{}
	}
	reader, err := client.Read(ctx, at)
	b.must(err)
	defer reader.Close()
	for ended := map[int]bool{}; len(ended) < len(bounds); {
		fetches, err := reader.Poll(ctx)
		b.must(err)
		for _, f := range fetches {
			for _, r := range f.Records {
				visit(r)
			}
			if f.Stalled == nil && f.Next >= bounds[f.Partition].End {
				at[f.Partition], ended[f.Partition] = f.Position, true
			}
		}
	}
	return at
}

func TestOversizedBatches(t *testing.T) {
	t.Parallel()
	for name, codec := range map[string]kgo.CompressionCodec{
		"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
		"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	} {
		t.Run(name, func(t *testing.T) {
			b := newBrokerTopic(t)
			b.Create(1, map[string]string{"max.message.bytes": "50000000"})
			sizes := []int{10, 2 << 20, 700 << 10, 10}
			for range 100 {
				sizes = append(sizes, 100<<10)
			}
			opts := []kgo.Opt{kgo.ProducerBatchCompression(codec), kgo.ProducerBatchMaxBytes(40 << 20), kgo.ProducerLinger(time.Second)}
			for _, end := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit} {
				var batch []*kgo.Record
				for _, size := range sizes {
					batch = append(batch, &kgo.Record{Value: make([]byte, size)})
				}
				b.transact(end, batch, opts...)
			}
			read := 0
			at := b.readAll(func(r topic.Record) {
				size := sizes[read]
				read++
				if r.Offset != int64(len(sizes)+read) || r.Truncated != (size > 1<<20) || !r.Truncated && len(r.Value) != size {
					t.Errorf("record %d of %d bytes came at offset %d with %d, truncated: %t", read, size, r.Offset, len(r.Value), r.Truncated)
				}
			})
			if read != len(sizes) {
				t.Errorf("read %d records of %d", read, len(sizes))
			}
			b.must(b.client().Check(t.Context(), at))
		})
	}
}

// The fingerprints are those that earlier releases stored for these records.
func TestStoredFingerprints(t *testing.T) {
	b := newBrokerTopic(t)
	when, headers := time.UnixMilli(1700000000123), []kgo.RecordHeader{{Key: "h", Value: []byte("1")}}
	cases := []struct {
		record      kgo.Record
		fingerprint string
	}{
		{kgo.Record{Timestamp: when, Key: []byte("k"), Value: []byte("v"), Headers: headers}, "0:df5abd96"},
		{kgo.Record{Timestamp: time.UnixMilli(-1)}, "0:edd32800"},
		{kgo.Record{Timestamp: when, Key: []byte("k"), Value: bytes.Repeat([]byte("ab"), 1<<20), Headers: headers}, "0:45bd2176"},
		{kgo.Record{Timestamp: when, Value: bytes.Repeat([]byte("ab"), 400<<10), Headers: headers}, "0:4f12db63"},
	}
	b.Create(int32(len(cases)), map[string]string{"retention.ms": "-1"})
	producer := b.NewProducer(kgo.ProducerBatchMaxBytes(4 << 20))
	for partition, c := range cases {
		c.record.Partition = int32(partition)
		producer.SendRaw(&c.record)
	}
	at := b.readAll(func(topic.Record) {})
	b.must(b.client().Check(t.Context(), at))
	for partition, c := range cases {
		if got := at[partition].Fingerprint; got != c.fingerprint && len(c.record.Value) < topic.MaxRecordBytes {
			t.Errorf("record %d has the fingerprint %s, want %s", partition, got, c.fingerprint)
		}
		at[partition] = topic.Position{Next: 1, Fingerprint: c.fingerprint}
	}
	b.must(b.client().Check(t.Context(), at))
}

func TestProduceSplitsAndPlaces(t *testing.T) {
	b := newBrokerTopic(t)
	if _, err := b.client().Produce(t.Context(), []kafka.Message{{}}, time.Minute); !errors.Is(err, topic.ErrNotFound) {
		t.Fatalf("to a missing topic: %v", err)
	}
	b.Create(3, map[string]string{"max.message.bytes": "20000"})
	var messages []kafka.Message
	for i := range 300 {
		messages = append(messages, kafka.Message{
			Key: fmt.Append(nil, i%20), Value: fmt.Appendf(nil, "%1000d", i), Headers: []topic.Header{{Key: "n", Value: fmt.Append(nil, i)}},
		})
	}
	client := b.client()
	places, err := client.Produce(t.Context(), messages, time.Minute)
	b.must(err)
	stored := map[kafka.Place]string{}
	b.readAll(func(r topic.Record) {
		stored[kafka.Place{Partition: r.Partition, Offset: r.Offset, Recorded: r.Timestamp.UnixMilli()}] = fmt.Sprintf("%q %q %q", r.Key, r.Value, r.Headers)
	})
	java := kgo.StickyKeyPartitioner(nil).ForTopic(b.Name)
	for i, m := range messages {
		if stored[places[i]] != fmt.Sprintf("%q %q %q", m.Key, m.Value, m.Headers) || places[i].Partition != java.Partition(&kgo.Record{Key: m.Key}, 3) {
			t.Fatalf("message %d is not at %v, or should not be", i, places[i])
		}
		if i >= 20 && places[i].Offset <= places[i-20].Offset {
			t.Fatalf("message %d overtook another of its key", i)
		}
	}
	if _, err := client.Produce(t.Context(), []kafka.Message{{Value: make([]byte, 30000)}}, time.Minute); !errors.Is(err, fault.ErrPermanent) {
		t.Errorf("a message above the topic's limit: %v", err)
	}
}

func TestCreateAndAdopt(t *testing.T) {
	b := newBrokerTopic(t)
	shows := func(client *kafka.Client, want topic.Settings) {
		t.Helper()
		want.Replicas, want.Brokers = 1, 1
		if got, err := client.Settings(t.Context()); err != nil || got != want {
			t.Fatalf("got %+v, %v; want %+v", got, err, want)
		}
	}
	client := b.client()
	for _, want := range []bool{true, false} {
		if created, err := client.Create(t.Context(), 2, 0); err != nil || created != want {
			t.Fatalf("created: %t, %v; want %t", created, err, want)
		}
	}
	shows(client, topic.Settings{})

	for millis, lead := range map[string]time.Duration{"60000": time.Minute, "9223372036854775806": math.MaxInt64} {
		b.Topic = b.site.NewTopic()
		b.Create(1, map[string]string{"cleanup.policy": "compact", "unclean.leader.election.enable": "true", "message.timestamp.after.max.ms": millis})
		client = b.client()
		shows(client, topic.Settings{Compacted: true, Expires: true, UncleanElection: true, MaxClockLead: lead})
		b.must(client.Adopt(t.Context()))
		shows(client, topic.Settings{})
	}
}

func TestNoBrokerNamesTheAddress(t *testing.T) {
	b := newBrokerTopic(t)
	address := b.site.FreeAddress()
	b.site.Brokers = []string{address}
	_, err := b.client().Bounds(t.Context())
	if err == nil || errors.Is(err, fault.ErrPermanent) || !strings.Contains(err.Error(), address) || !strings.Contains(err.Error(), "refused") {
		t.Errorf("got %v", err)
	}
}

func TestAReceiptHasTheTimestampThatReadersSee(t *testing.T) {
	b := newBrokerTopic(t)
	for _, kind := range []string{"CreateTime", "LogAppendTime"} {
		b.Topic = b.site.NewTopic()
		b.Topic.Create(3, map[string]string{"message.timestamp.type": kind})
		publisher, err := publish.Open(t.Context(), publish.Config{Brokers: b.site.Brokers, Topic: b.Name})
		b.must(err)
		batch := make([]events.Event, 5000) // enough for the broker's clock to have moved on
		for i := range batch {
			batch[i] = events.Event{ID: "1", Source: "/test", Subject: uuid.New(), Time: time.Now(), Data: events.Deleted{}}
		}
		receipts, err := publisher.Publish(t.Context(), batch...)
		publisher.Close()
		b.must(err)
		stored := map[events.Receipt]bool{}
		b.readAll(func(r topic.Record) {
			stored[events.Receipt{Topic: b.Name, Partition: r.Partition, Offset: r.Offset, Recorded: r.Timestamp.UnixMilli()}] = true
		})
		for _, receipt := range receipts {
			if !stored[receipt] {
				t.Fatalf("under %s no record has the receipt %#v", kind, receipt)
			}
		}
	}
}

func TestABatchThatInflatesTooFarStopsUntilItIsAllowed(t *testing.T) {
	s := harness.New(t).Create(1)
	batch := make([]*kgo.Record, 40)
	for i := range batch {
		batch[i] = &kgo.Record{Value: make([]byte, 1<<20)}
	}
	s.Topic.NewProducer(kgo.ProducerBatchCompression(kgo.ZstdCompression()), kgo.ProducerBatchMaxBytes(50<<20), kgo.ProducerLinger(time.Second)).SendRaw(batch...)
	s.Run("run").Exits(2).Says("offsets 0 to 39 of partition 0", "--kafka-max-batch-mib")
	s.OK("replay", "--kafka-max-batch-mib", "64")
	if letters := s.OK("dead-letters", "list", "--output", "json").Stdout; strings.Count(letters, "\n") != len(batch) {
		t.Errorf("want a dead letter for each record, got:\n%s", letters)
	}
}
