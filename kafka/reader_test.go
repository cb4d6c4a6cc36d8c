package kafka_test

import (
	"context"
	"errors"
	"hash/crc32"
	"net"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/kafka"
)

// stall polls until the only partition is stalled, and returns the cause.
func stall(ctx context.Context, t *testing.T, reader topic.Reader) string {
	t.Helper()
	for {
		if f := next(ctx, t, reader); f.Stalled != nil {
			return f.Stalled.Error()
		} else if len(f.Records) > 0 {
			t.Fatalf("got offset %d, want a stall", f.Records[0].Offset)
		}
	}
}

// end polls until the reading ends, and demands that no record comes first.
func end(ctx context.Context, t *testing.T, reader topic.Reader) error {
	t.Helper()
	for {
		fetches, err := reader.Poll(ctx)
		if err != nil {
			return err
		}
		if len(fetches[0].Records) > 0 {
			t.Fatalf("offset %d was read", fetches[0].Records[0].Offset)
		}
	}
}

// Tiered storage gives either answer for an offset that is in the log.
func TestAFetchThatGivesNothingIsWaitedOut(t *testing.T) {
	for says, code := range map[string]int16{"tiered storage": 0, "Offset Out Of Range": kerr.OffsetOutOfRange.Code} {
		for name, resumes := range map[string]bool{"at the start": false, "at a checkpoint": true} {
			t.Run(says+" "+name, func(t *testing.T) {
				ctx, cluster, client := mock(t, 1, kfake.NumBrokers(1))
				produceOne(ctx, t, client)
				var from topic.Position
				if resumes {
					first, checkpoint := readTo(ctx, t, client, 1)
					first.Close()
					from = checkpoint
				}
				produceOne(ctx, t, client)
				var served atomic.Bool
				answerFetches(cluster, func(_ kmsg.FetchRequestTopicPartition, reply *kmsg.FetchResponseTopicPartition) bool {
					reply.ErrorCode, reply.HighWatermark, reply.LastStableOffset = code, 2, 2
					return !served.Load()
				})
				reader := read(ctx, t, client, from)
				if cause := stall(ctx, t, reader); !strings.Contains(cause, says) {
					t.Errorf("the cause is %q", cause)
				}
				served.Store(true)
				f := next(ctx, t, reader)
				for len(f.Records) == 0 {
					f = next(ctx, t, reader)
				}
				if f.Records[0].Offset != from.Next {
					t.Errorf("from %d: got %+v", from.Next, f)
				}
			})
		}
	}
}

// A broker from 3.1 with an older inter.broker.protocol.version offers fetches by id, but has no ids.
func TestATopicWithNoIDIsFetchedByName(t *testing.T) {
	ctx, cluster, client := mock(t, 1, kfake.NumBrokers(1))
	listed, err := producer(t, cluster).Request(ctx, kmsg.NewPtrMetadataRequest())
	must(t, err)
	reply := *listed.(*kmsg.MetadataResponse)
	reply.Topics = []kmsg.MetadataResponseTopic{{Topic: new("events"), Partitions: reply.Topics[0].Partitions}}
	cluster.ControlKey(kmsg.Metadata.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		reply := reply
		reply.Version = r.GetVersion()
		return &reply, nil, true
	})
	produceOne(ctx, t, client)
	reader, _ := readTo(ctx, t, client, 1)
	produceOne(ctx, t, client)
	pollTo(ctx, t, reader, 2)
}

func TestAPreferredReplicaIsRead(t *testing.T) {
	ctx, cluster, client := mock(t, 1, kfake.NumBrokers(2))
	produceOne(ctx, t, client)
	leader := cluster.LeaderFor("events", 0)
	cluster.SetFollowers("events", 0, []int32{1 - leader})
	answerFetches(cluster, func(_ kmsg.FetchRequestTopicPartition, reply *kmsg.FetchResponseTopicPartition) bool {
		reply.HighWatermark, reply.LastStableOffset, reply.PreferredReadReplica = 1, 1, 1-leader
		return cluster.CurrentNode() == leader
	})
	readTo(ctx, t, client, 1)
}

// slowConn sends about 80 KiB a second.
type slowConn struct{ net.Conn }

func (c slowConn) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		if written > 0 {
			time.Sleep(100 * time.Millisecond)
		}
		var n int
		n, err = c.Conn.Write(p[written:min(written+8<<10, len(p))])
		written += n
	}
	return written, err
}

func TestASlowLinkCarriesAReplyThatOutlastsTheTimeout(t *testing.T) {
	ctx, _, client := mock(t, 1, kfake.NumBrokers(1), listen(func(conn net.Conn) net.Conn { return slowConn{conn} }))
	_, err := client.Produce(ctx, []kafka.Message{{Value: make([]byte, 850<<10)}}, time.Minute)
	must(t, err)
	readTo(ctx, t, client, 1)
}

// sendBatch stores the values as one compressed batch.
func sendBatch(ctx context.Context, t *testing.T, client *kgo.Client, partition int32, count int, value []byte) {
	t.Helper()
	for range count {
		client.Produce(ctx, &kgo.Record{Topic: "events", Partition: partition, Value: value}, nil)
	}
	must(t, client.Flush(ctx))
}

func batchProducer(t *testing.T, cluster *kfake.Cluster, codec kgo.CompressionCodec) *kgo.Client {
	return producer(t, cluster, kgo.ManualFlushing(), kgo.MaxBufferedRecords(1<<20), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(codec), kgo.ProducerBatchMaxBytes(90<<20))
}

var largeBatches = kfake.BrokerConfigs(map[string]string{"message.max.bytes": "50000000"})

// It does not run beside other tests, since it measures what the process allocates.
func TestABatchBeyondTheBoundIsRefusedWithinIt(t *testing.T) {
	const bound = 1 << 20
	for name, c := range map[string]struct {
		codec       kgo.CompressionCodec
		count, size int
	}{
		"gzip": {kgo.GzipCompression(), 64, bound}, "snappy": {kgo.SnappyCompression(), 64, bound},
		"lz4": {kgo.Lz4Compression(), 64, bound}, "zstd": {kgo.ZstdCompression(), 64, bound},
		"tiny records": {kgo.ZstdCompression(), 50_000, 0},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cluster := serialMock(t, 1, kfake.NumBrokers(1), largeBatches)
			sendBatch(ctx, t, batchProducer(t, cluster, c.codec), 0, c.count, make([]byte, c.size))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			err := end(ctx, t, read(ctx, t, open(t, cluster, kafka.Config{MaxInflatedBytes: bound}), topic.Position{}))
			runtime.ReadMemStats(&after)
			if !errors.Is(err, kafka.ErrInflated) || !errors.Is(err, fault.ErrPermanent) || !strings.Contains(err.Error(), "offsets 0 to") {
				t.Errorf("got %v", err)
			}
			if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 40*bound { // the mock's copies count too
				t.Errorf("%d MiB were allocated", allocated>>20)
			}
			readTo(ctx, t, open(t, cluster, kafka.Config{MaxInflatedBytes: 80 << 20}), int64(c.count))
		})
	}
}

// It does not run beside other tests, since it measures what the process allocates.
func TestAMillionHeadersCostLittle(t *testing.T) {
	ctx, cluster := serialMock(t, 1, kfake.NumBrokers(1))
	sent := topic.Record{Timestamp: time.UnixMilli(1700000000000), Key: []byte("k"), Value: []byte("v")}
	crowded := &kgo.Record{Topic: "events", Timestamp: sent.Timestamp, Key: sent.Key, Value: sent.Value}
	header := topic.Header{Key: "h", Value: []byte("1")}
	sent.Headers = slices.Repeat([]topic.Header{header}, 1e6)
	crowded.Headers = slices.Repeat([]kgo.RecordHeader{kgo.RecordHeader(header)}, 1e6)
	sender := batchProducer(t, cluster, kgo.SnappyCompression())
	sender.Produce(ctx, crowded, nil)
	sendBatch(ctx, t, sender, 0, 1, []byte("next"))

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	client := open(t, cluster, kafka.Config{})
	reader := read(ctx, t, client, topic.Position{})
	f := next(ctx, t, reader)
	for len(f.Records) == 0 {
		f = next(ctx, t, reader)
	}
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 25<<20 {
		t.Errorf("%d MiB were allocated", allocated>>20)
	}
	got := f.Records[0]
	if !got.Truncated || len(got.Headers) != topic.MaxHeaders || string(got.Key) != "k" || string(got.Value) != "v" {
		t.Errorf("got %q, %q and %d headers; truncated: %t", got.Key, got.Value, len(got.Headers), got.Truncated)
	}
	if len(f.Records) != 2 || string(f.Records[1].Value) != "next" {
		t.Error("the next record of the batch did not follow")
	}
	// Up to write format 3, a checkpoint's fingerprint covered every header.
	must(t, client.Check(ctx, map[int]topic.Position{0: {Next: 1, Fingerprint: sent.Fingerprint()}}))
}

func TestABatchOfTooManyHeadersIsRefused(t *testing.T) {
	ctx, cluster, _ := mock(t, 1, kfake.NumBrokers(1))
	sender := batchProducer(t, cluster, kgo.ZstdCompression())
	for range 100 {
		sender.Produce(ctx, &kgo.Record{Topic: "events", Headers: make([]kgo.RecordHeader, topic.MaxHeaders)}, nil)
	}
	must(t, sender.Flush(ctx))
	reader := read(ctx, t, open(t, cluster, kafka.Config{MaxInflatedBytes: 1 << 20}), topic.Position{})
	if err := end(ctx, t, reader); !errors.Is(err, kafka.ErrInflated) {
		t.Errorf("got %v", err)
	}
}

func TestAReplyThatInflatesIsTakenInParts(t *testing.T) {
	const partitions, batches, size = 4, 30, 1 << 20
	ctx, cluster, client := mock(t, partitions, kfake.NumBrokers(1))
	sender, at := batchProducer(t, cluster, kgo.ZstdCompression()), map[int]topic.Position{}
	for i := range partitions * batches {
		sendBatch(ctx, t, sender, int32(i%partitions), 2, make([]byte, size/2))
		at[i%partitions] = topic.Position{}
	}
	reader, err := client.Read(ctx, at)
	must(t, err)
	defer reader.Close()
	for left, due := 2*partitions*batches, map[int]int64{}; left > 0; {
		fetches, err := reader.Poll(ctx)
		must(t, err)
		held, seen := 0, map[int]bool{}
		for _, f := range fetches {
			if seen[f.Partition] {
				t.Fatalf("partition %d came twice in one poll", f.Partition)
			}
			seen[f.Partition] = true
			for _, r := range f.Records {
				if r.Offset != due[f.Partition] {
					t.Fatalf("got offset %d, want %d", r.Offset, due[f.Partition])
				}
				due[f.Partition]++
				held += len(r.Value)
				left--
			}
		}
		if held > 40<<20 {
			t.Fatalf("%d MiB were decoded at once", held>>20)
		}
	}
}

func TestAReplyOfTinyRecordsIsTakenInParts(t *testing.T) {
	const records = 200_000
	ctx, _, client := mock(t, 1)
	for range 10 {
		_, err := client.Produce(ctx, make([]kafka.Message, records/10), time.Minute)
		must(t, err)
	}
	reader := read(ctx, t, client, topic.Position{})
	for want := int64(0); want < records; {
		f := next(ctx, t, reader)
		if len(f.Records) > 1<<16 {
			t.Fatalf("%d records were decoded at once", len(f.Records))
		}
		for _, r := range f.Records {
			if r.Offset != want {
				t.Fatalf("got offset %d, want %d", r.Offset, want)
			}
			want++
		}
	}
}

func TestATimeAfter2262IsNotWrappedAround(t *testing.T) {
	ctx, cluster, client := mock(t, 1, kfake.NumBrokers(1))
	want := time.UnixMilli(1700000000123456) // microseconds, taken for milliseconds
	changeBatches(cluster, func(batch *kmsg.RecordBatch) {
		batch.FirstTimestamp, batch.MaxTimestamp = want.UnixMilli(), want.UnixMilli()
	})
	produceOne(ctx, t, client)
	reader := read(ctx, t, client, topic.Position{})
	f := next(ctx, t, reader)
	for len(f.Records) == 0 {
		f = next(ctx, t, reader)
	}
	if got := f.Records[0].Timestamp; !got.Equal(want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

// changeBatches changes each batch that is published.
func changeBatches(cluster *kfake.Cluster, change func(*kmsg.RecordBatch)) {
	cluster.ControlKey(kmsg.Produce.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		const checkedFrom = 21
		cluster.KeepControl()
		sent := &r.(*kmsg.ProduceRequest).Topics[0].Partitions[0]
		var batch kmsg.RecordBatch
		err := batch.ReadFrom(sent.Records)
		change(&batch)
		batch.CRC = int32(crc32.Checksum(batch.AppendTo(nil)[checkedFrom:], crc32.MakeTable(crc32.Castagnoli)))
		sent.Records = batch.AppendTo(nil)
		return nil, err, err != nil
	})
}
