package kafka_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/kafka"
)

func produceOne(ctx context.Context, t *testing.T, client *kafka.Client) {
	t.Helper()
	_, err := client.Produce(ctx, []kafka.Message{{Value: []byte("v")}}, time.Minute)
	must(t, err)
}

// readTo reads the only partition from its start to an offset.
func readTo(ctx context.Context, t *testing.T, client *kafka.Client, offset int64) (topic.Reader, topic.Position) {
	t.Helper()
	reader := read(ctx, t, client, topic.Position{})
	return reader, pollTo(ctx, t, reader, offset)
}

func pollTo(ctx context.Context, t *testing.T, reader topic.Reader, offset int64) topic.Position {
	t.Helper()
	for {
		if f := next(ctx, t, reader); f.Next >= offset {
			return f.Position
		}
	}
}

// elect moves the only partition to the other of two brokers.
func elect(t *testing.T, cluster *kfake.Cluster) {
	t.Helper()
	must(t, cluster.MoveTopicPartition("events", 0, 1-cluster.LeaderFor("events", 0)))
}

// answerFetches has answer fill in the reply for the only partition, or return false to leave it to the mock.
func answerFetches(cluster *kfake.Cluster, answer func(kmsg.FetchRequestTopicPartition, *kmsg.FetchResponseTopicPartition) bool) {
	cluster.ControlKey(kmsg.Fetch.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		partition := kmsg.NewFetchResponseTopicPartition()
		if !answer(r.(*kmsg.FetchRequest).Topics[0].Partitions[0], &partition) {
			return nil, nil, false
		}
		reply := r.ResponseKind().(*kmsg.FetchResponse)
		asked := r.(*kmsg.FetchRequest).Topics[0]
		cluster.SleepControl(func() { time.Sleep(20 * time.Millisecond) }) // or the client would spin
		reply.Topics = []kmsg.FetchResponseTopic{{Topic: asked.Topic, TopicID: asked.TopicID, Partitions: []kmsg.FetchResponseTopicPartition{partition}}}
		return reply, nil, true
	})
}

// The last record is still there, so only the epochs can tell.
func TestAnElectionThatDropsOffsetsEndsTheReading(t *testing.T) {
	ctx, cluster, client := mock(t, 1, kfake.NumBrokers(2))
	produceOne(ctx, t, client)
	reader, _ := readTo(ctx, t, client, 1)
	elect(t, cluster)
	produceOne(ctx, t, client)
	pollTo(ctx, t, reader, 2)

	cluster.ControlKey(kmsg.OffsetForLeaderEpoch.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		reply := r.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
		reply.Topics = []kmsg.OffsetForLeaderEpochResponseTopic{{
			Topic: "events", Partitions: []kmsg.OffsetForLeaderEpochResponseTopicPartition{{EndOffset: 1}},
		}}
		return reply, nil, true
	})
	elect(t, cluster)
	produceOne(ctx, t, client)
	if err := end(ctx, t, reader); !errors.Is(err, topic.ErrReplaced) {
		t.Errorf("got %v", err)
	}
}

func TestADeposedLeaderThatStillAnswersIsLeft(t *testing.T) {
	ctx, cluster, client := mock(t, 1, kfake.NumBrokers(2))
	produceOne(ctx, t, client)
	reader, _ := readTo(ctx, t, client, 1)
	deposed := cluster.LeaderFor("events", 0)
	answerFetches(cluster, func(_ kmsg.FetchRequestTopicPartition, reply *kmsg.FetchResponseTopicPartition) bool {
		reply.HighWatermark, reply.LastStableOffset, reply.LogStartOffset = 1, 1, 0
		return cluster.CurrentNode() == deposed
	})
	elect(t, cluster)
	produceOne(ctx, t, client)
	pollTo(ctx, t, reader, 2)
}

func TestBoundsOfThePartitionsThatHaveALeader(t *testing.T) {
	ctx, cluster, client := mock(t, 2, kfake.NumBrokers(2))
	for partition := range int32(2) {
		must(t, cluster.MoveTopicPartition("events", partition, partition))
	}
	cluster.ControlKey(kmsg.ListOffsets.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		reply := r.ResponseKind().(*kmsg.ListOffsetsResponse)
		reply.Topics = []kmsg.ListOffsetsResponseTopic{{
			Topic: "events", Partitions: []kmsg.ListOffsetsResponseTopicPartition{{Partition: 1, ErrorCode: kerr.NotLeaderForPartition.Code}},
		}}
		return reply, nil, cluster.CurrentNode() == 1
	})
	bounds, err := client.AvailableBounds(ctx)
	if _, has := bounds[0]; err != nil || !has || len(bounds) != 1 {
		t.Errorf("got %v, %v", bounds, err)
	}
}

func TestAScanOfSmallRangesTakesAFewConnections(t *testing.T) {
	var accepted, reached atomic.Int32
	ctx, cluster, client := mock(t, 50, kfake.NumBrokers(1), countConnections(&accepted))
	sender, ranges := batchProducer(t, cluster, kgo.NoCompression()), make([]topic.Range, 50)
	for i := range ranges {
		sendBatch(ctx, t, sender, int32(i), 3, nil)
		ranges[i] = topic.Range{Partition: i, Until: int64(i % 4)}
	}
	accepted.Store(0)
	must(t, topic.Scan(ctx, client, ranges, 2, func(left topic.Range, f topic.Fetch) error {
		if f.Partition == left.Partition && f.Next >= left.Until {
			reached.Add(1)
		}
		return nil
	}))
	if accepted.Load() > 10 || reached.Load() != 50 {
		t.Errorf("it made %d connections, and reached the end of %d ranges", accepted.Load(), reached.Load())
	}
}

func TestMetadataTakesOneConnectionToABroker(t *testing.T) {
	const brokers = 20
	var accepted atomic.Int32
	ctx, _, client := mock(t, 1, kfake.NumBrokers(brokers), countConnections(&accepted))
	for range 200 {
		must(t, client.Ping(ctx))
	}
	if accepted.Load() > 2*brokers { // franz-go keeps a seed apart from the broker that it turns out to be
		t.Errorf("it made %d connections", accepted.Load())
	}
}

func TestACheckDoesNotReadOn(t *testing.T) {
	ctx, cluster, client := mock(t, 1, kfake.NumBrokers(1))
	produceOne(ctx, t, client)
	reader, checkpoint := readTo(ctx, t, client, 1)
	reader.Close()
	sender := batchProducer(t, cluster, kgo.NoCompression())
	for range 20 {
		sendBatch(ctx, t, sender, 0, 1, make([]byte, 100<<10))
	}
	var fetches atomic.Int32
	answerFetches(cluster, func(asked kmsg.FetchRequestTopicPartition, _ *kmsg.FetchResponseTopicPartition) bool {
		if asked.PartitionMaxBytes <= 128<<10 { // the closed reader's last fetch may still arrive
			fetches.Add(1)
		}
		return false
	})
	must(t, client.Check(ctx, map[int]topic.Position{0: checkpoint}))
	if n := fetches.Load(); n < 1 || n > 2 { // franz-go always fetches one reply ahead
		t.Errorf("it made %d small fetches", n)
	}
}

// A marker's offset is lost with the end of the log, and an event takes it while the partition has no leader.
func TestARecordWhereAMarkerWasEndsTheReading(t *testing.T) {
	ctx, cluster, client := mock(t, 1, kfake.NumBrokers(1))
	produceOne(ctx, t, client)
	first, at := readTo(ctx, t, client, 1)
	first.Close()
	for range 2 {
		produceOne(ctx, t, client)
	}
	at.Next++
	var elected atomic.Bool
	answerFetches(cluster, func(_ kmsg.FetchRequestTopicPartition, reply *kmsg.FetchResponseTopicPartition) bool {
		reply.ErrorCode = kerr.NotLeaderForPartition.Code
		return !elected.Load()
	})
	reader := read(ctx, t, client, at)
	elected.Store(true)
	if err := end(ctx, t, reader); !errors.Is(err, topic.ErrReplaced) {
		t.Errorf("got %v", err)
	}
}

// franz-go moves an offset up to the start of the log, if its first metadata lacked the partition.
func TestAnExpiredFingerprintIsNotCompared(t *testing.T) {
	ctx, cluster, client := mock(t, 1, kfake.NumBrokers(1))
	produceOne(ctx, t, client)
	first, checkpoint := readTo(ctx, t, client, 1)
	first.Close()
	produceOne(ctx, t, client)
	must(t, cluster.DeleteRecords("events", 0, 1))
	cluster.Control(func(r kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		switch r := r.(type) {
		case *kmsg.FetchRequest:
			asked := &r.Topics[0].Partitions[0]
			asked.FetchOffset = max(asked.FetchOffset, 1)
		case *kmsg.ListOffsetsRequest: // so that the records come before the bounds
			cluster.SleepControl(func() { time.Sleep(300 * time.Millisecond) })
		}
		return nil, nil, false
	})
	pollTo(ctx, t, read(ctx, t, client, checkpoint), 2)
}

func TestACheckpointOfAnotherLogIsRefused(t *testing.T) {
	ctx, _, client := mock(t, 1, kfake.NumBrokers(1))
	produceOne(ctx, t, client)
	_, checkpoint := readTo(ctx, t, client, 1)
	must(t, client.Check(ctx, map[int]topic.Position{0: checkpoint}))
	for _, foreign := range []topic.Position{{Next: 1, Fingerprint: "0:0"}, {Next: 2, Fingerprint: checkpoint.Fingerprint}, {Next: 9, Fingerprint: "8:0"}} {
		if err := client.Check(ctx, map[int]topic.Position{0: foreign}); !errors.Is(err, topic.ErrReplaced) {
			t.Errorf("%+v gave %v", foreign, err)
		}
	}
}
