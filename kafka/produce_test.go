package kafka_test

import (
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/vesselprojector/vessel-projector/kafka"
)

func produceReply(r kmsg.Request, code int16) *kmsg.ProduceResponse {
	reply := r.ResponseKind().(*kmsg.ProduceResponse)
	reply.Topics = []kmsg.ProduceResponseTopic{{Topic: "events", Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: code}}}}
	return reply
}

// A leader stores a batch first, and then waits for the replicas as long as the request allows.
func TestSlowReplicasDoNotHaveABatchStoredTwice(t *testing.T) {
	const replication = 9 * time.Second
	ctx, cluster, client := mock(t, 1, kfake.NumBrokers(1))
	var copies atomic.Int32
	cluster.ControlKey(kmsg.Produce.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		copies.Add(1)
		if time.Duration(r.(*kmsg.ProduceRequest).TimeoutMillis)*time.Millisecond < replication {
			return produceReply(r, kerr.RequestTimedOut.Code), nil, true
		}
		cluster.SleepControl(func() { time.Sleep(replication) })
		return nil, nil, false
	})
	if _, err := client.Produce(ctx, []kafka.Message{{}}, 2*time.Second); err != nil || copies.Load() != 1 {
		t.Errorf("%d copies: %v", copies.Load(), err)
	}
}

func TestPublishingLeavesALeaderThatWasReplaced(t *testing.T) {
	ctx, cluster, client := mock(t, 1, kfake.NumBrokers(2))
	frozen, reached := cluster.LeaderFor("events", 0), make(chan struct{})
	cluster.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		close(reached)
		return nil, nil, true // with no reply
	})
	go func() {
		<-reached
		if err := cluster.MoveTopicPartition("events", 0, 1-frozen); err != nil {
			t.Error(err)
		}
	}()
	_, err := client.Produce(ctx, []kafka.Message{{}}, 30*time.Second)
	must(t, err)
}

func TestPublishingWaitsOutAQuota(t *testing.T) {
	const pause = time.Second
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "events")) // with a login, franz-go would wait too
	must(t, err)
	defer cluster.Close()
	client, err := kafka.New(kafka.Config{Brokers: cluster.ListenAddrs(), Topic: "events"})
	must(t, err)
	defer client.Close()
	cluster.ControlKey(kmsg.Produce.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		reply := produceReply(r, 0)
		reply.ThrottleMillis = int32(pause.Milliseconds())
		return reply, nil, true
	})
	began := time.Now()
	produceOne(t.Context(), t, client)
	produceOne(t.Context(), t, client)
	if waited := time.Since(began); waited < pause-time.Millisecond {
		t.Errorf("the second batch was stored after %s", waited)
	}
}

func TestCreatingATopicMayTakeAWhile(t *testing.T) {
	ctx, cluster, client := mock(t, 1, kfake.NumBrokers(1))
	var allowed atomic.Int32
	cluster.ControlKey(kmsg.CreateTopics.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		allowed.Store(r.(*kmsg.CreateTopicsRequest).TimeoutMillis)
		return nil, nil, false
	})
	if _, err := client.Create(ctx, 1, 0); err != nil || allowed.Load() < 10_000 {
		t.Errorf("the controller was given %d ms: %v", allowed.Load(), err)
	}
}

// Redpanda lists neither min.insync.replicas nor unclean.leader.election.enable.
func TestAdoptingPassesOverSettingsThatAreNotListed(t *testing.T) {
	ctx, cluster, client := mock(t, 1, kfake.NumBrokers(1))
	retention := "1000"
	cluster.Control(func(r kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		switch reply := r.ResponseKind().(type) {
		case *kmsg.IncrementalAlterConfigsResponse:
			retention = "-1"
		case *kmsg.DescribeConfigsResponse:
			reply.Resources = []kmsg.DescribeConfigsResponseResource{{
				Configs: []kmsg.DescribeConfigsResponseResourceConfig{{Name: "retention.ms", Value: new(retention)}},
			}}
			return reply, nil, true
		}
		return nil, nil, false
	})
	must(t, client.Adopt(ctx))
	if settings, err := client.Settings(ctx); err != nil || settings.Expires {
		t.Errorf("got %+v, %v", settings, err)
	}
}

func TestAdoptingNeverLowersTheReplicasInSync(t *testing.T) {
	ctx, cluster, client := mock(t, 1, kfake.NumBrokers(3))
	admin := kadm.NewClient(producer(t, cluster))
	for before, want := range map[int]string{1: "2", 3: "3"} {
		_, err := admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: "min.insync.replicas", Value: new(strconv.Itoa(before))}}, "events")
		must(t, err)
		must(t, client.Adopt(ctx))
		described, err := admin.DescribeTopicConfigs(ctx, "events")
		must(t, err)
		got := map[string]string{}
		for _, config := range described[0].Configs {
			got[config.Key] = config.MaybeValue()
		}
		if got["min.insync.replicas"] != want {
			t.Errorf("%d became %q, want %s", before, got["min.insync.replicas"], want)
		}
	}
}
