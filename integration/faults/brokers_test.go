//go:build faults && unix

package faults_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/integration/testbed"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/kafka"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, s *harness.Site, brokers ...string) *kafka.Client {
	client, err := kafka.New(kafka.Config{Brokers: brokers, Topic: s.Topic.Name})
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

// relay publishes to every partition, and demands each message of the reader at its place.
func relay(ctx context.Context, t *testing.T, client *kafka.Client, reader topic.Reader, text string) {
	t.Helper()
	messages := make([]kafka.Message, 100)
	for i := range messages {
		messages[i] = kafka.Message{Key: fmt.Append(nil, i), Value: fmt.Append(nil, text, i)}
	}
	places, err := client.Produce(ctx, messages, time.Minute)
	must(t, err)
	due := map[kafka.Place]string{}
	for i, place := range places {
		place.Recorded = 0
		due[place] = string(messages[i].Value)
	}
	for len(due) > 0 {
		fetches, err := reader.Poll(ctx)
		must(t, err)
		for _, f := range fetches {
			for _, r := range f.Records {
				if place := (kafka.Place{Partition: r.Partition, Offset: r.Offset}); due[place] == string(r.Value) {
					delete(due, place)
				}
			}
		}
	}
}

// awaitBrokers waits until clients are told of that many, which can be a while after they have started.
func awaitBrokers(t *testing.T, s *harness.Site, count int) {
	s.Eventually("every broker has joined", func() error {
		brokers, err := s.Topic.Admin().ListBrokers(t.Context())
		if err == nil && len(brokers) < count {
			err = fmt.Errorf("there are %d", len(brokers))
		}
		return err
	})
}

func TestThreeBrokers(t *testing.T) {
	servers := harness.StartLocal(t, testbed.Options{Brokers: 3})
	awaitBrokers(t, servers.Site(t), 3)
	t.Run("frozen", func(t *testing.T) { brokerLost(t, servers, (*testbed.Server).Freeze, (*testbed.Server).Thaw) })
	t.Run("dead", func(t *testing.T) {
		kill := func(broker *testbed.Server) error {
			broker.Kill()
			return nil
		}
		brokerLost(t, servers, kill, func(broker *testbed.Server) error { return broker.Restart(t.Context()) })
	})
	t.Run("unclean election", func(t *testing.T) { uncleanElection(t, servers) })
}

// The victim coordinates the group. It is the only broker that one projector
// is given, and the first of three for every other command.
func brokerLost(t *testing.T, servers *harness.Servers, lose, restore func(*testbed.Server) error) {
	s := servers.Site(t).Create(6)
	var victim int32
	s.Eventually("the group has a coordinator", func() error {
		found := s.Topic.Admin().FindGroupCoordinators(t.Context(), s.Keyspace)[s.Keyspace]
		victim = found.NodeID
		return found.Err
	})
	s.Brokers = slices.Concat(s.Brokers[victim-1:], s.Brokers[:victim-1])
	broker, survivors := servers.Local.Kafka[victim-1], s.Brokers[1:]
	alone := *s
	alone.Brokers = s.Brokers[:1]
	alone.Project("--group", s.Keyspace)
	s.Project("--group", s.Keyspace)
	s.Topic.AwaitMembers(s.Keyspace, 2)
	s.Topic.Send(s.Traffic.Fleet(50)...)
	s.CatchUp()
	published := make([]model.Event, 30)
	for i := range published {
		published[i] = s.Traffic.Cargo("Meanwhile", model.Public)
		s.Topic.Expect(model.Record{Event: published[i]}) // a vessel's only event needs no place
	}
	file := filepath.Join(t.TempDir(), "events")
	must(t, os.WriteFile(file, []byte(harness.JSONLines(published...)), 0o600))

	must(t, lose(broker))
	lost := time.Now()
	commands := []*harness.Process{s.Start("publish", file), s.Start("verify"), s.Start("replay")}
	awaitPartitions(s, survivors, "Kafka has failed over", func(p kadm.PartitionDetail) bool { return !slices.Contains(p.ISR, victim) })
	failedOver := time.Now()
	s.Topic.NewProducer(kgo.SeedBrokers(survivors...)).Send(s.Traffic.Fleet(50)...)
	sent := time.Now()
	due := map[int32]int64{}
	for _, r := range s.Topic.Records() {
		due[r.Partition] = max(due[r.Partition], r.Offset+1)
	}
	var asked time.Time // before the last read, so that its own time does not count
	s.Eventually("projection has resumed", func() error {
		asked = time.Now()
		checkpoints, err := s.Checkpoints()
		for partition, next := range due {
			if checkpoints[partition] < next {
				return errors.Join(err, fmt.Errorf("partition %d is behind", partition))
			}
		}
		return nil
	})
	t.Logf("Kafka failed over in %s; the events took %s to send, and %s to project", failedOver.Sub(lost), sent.Sub(failedOver), asked.Sub(sent))
	if asked.Sub(sent) > 15*time.Second {
		t.Error("every partition must resume within 15 s")
	}
	for _, command := range commands {
		command.Wait().Exits(0)
	}

	must(t, restore(broker))
	awaitPartitions(s, survivors, "the broker is back in sync", func(p kadm.PartitionDetail) bool { return len(p.ISR) == 3 })
	s.Topic.Send(s.Traffic.Fleet(50)...)
	s.Converge()
}

// awaitPartitions asks with a new client each time, as an old one may turn to a frozen broker.
func awaitPartitions(s *harness.Site, brokers []string, what string, accept func(kadm.PartitionDetail) bool) {
	s.Eventually(what, func() error {
		admin, err := kadm.NewOptClient(kgo.SeedBrokers(brokers...))
		if err != nil {
			return err
		}
		defer admin.Close()
		topics, err := admin.ListTopics(context.Background(), s.Topic.Name)
		if err != nil || len(topics[s.Topic.Name].Partitions) == 0 {
			return errors.Join(err, errors.New("the topic is not listed"))
		}
		for _, p := range topics[s.Topic.Name].Partitions {
			if !accept(p) {
				return fmt.Errorf("%+v", p)
			}
		}
		return nil
	})
}

// A reader pauses while a replica that lacks its last records becomes the
// leader, and the log grows past its offset again.
func uncleanElection(t *testing.T, servers *harness.Servers) {
	s := servers.Site(t)
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	created, err := s.Topic.Admin().CreateTopic(ctx, 1, 2, map[string]*string{"unclean.leader.election.enable": new("true")}, s.Topic.Name)
	must(t, cmp.Or(err, created.Err))
	var leader, follower int32
	awaitPartitions(s, s.Brokers, "the topic has two replicas", func(p kadm.PartitionDetail) bool {
		for _, id := range p.ISR {
			if id != p.Leader {
				leader, follower = p.Leader, id
			}
		}
		return follower != 0
	})
	const sumOfIDs = 1 + 2 + 3
	bystander := []string{s.Brokers[sumOfIDs-leader-follower-1]}
	client := open(t, s, bystander...)
	reader, err := client.Read(ctx, map[int]topic.Position{0: {}})
	must(t, err)
	defer reader.Close()

	servers.Local.Kafka[follower-1].Kill()
	awaitPartitions(s, bystander, "the leader is alone", func(p kadm.PartitionDetail) bool { return len(p.ISR) == 1 })
	relay(ctx, t, client, reader, "lost")
	servers.Local.Kafka[leader-1].Kill()
	restart(t, servers.Local.Kafka[follower-1])
	awaitPartitions(s, bystander, "the follower leads", func(p kadm.PartitionDetail) bool { return p.Leader == follower })
	_, err = client.Produce(ctx, make([]kafka.Message, 300), time.Minute)
	must(t, err)
	awaitReplaced(ctx, t, reader, 100)
}

// awaitReplaced demands that the reader stops, with nothing read beyond the old log's end.
func awaitReplaced(ctx context.Context, t *testing.T, reader topic.Reader, end int64) {
	for {
		fetches, err := reader.Poll(ctx)
		if errors.Is(err, topic.ErrReplaced) {
			return
		}
		must(t, err)
		if fetches[0].Next > end {
			t.Fatal("the new log was read as the old one")
		}
	}
}

// Kafka 2.8 fetches by the topic's name, so it would serve a new topic's records as the old one's.
func TestOldestKafka(t *testing.T) {
	s := harness.StartLocal(t, testbed.Options{KafkaVersion: "2.8.2", NoCassandra: true}).Site(t)
	awaitBrokers(t, s, 1)
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	client := open(t, s, s.Brokers...)
	_, err := client.Create(ctx, 1, 0)
	must(t, err)
	if settings, err := client.Settings(ctx); err != nil || settings != (topic.Settings{Replicas: 1, Brokers: 1}) {
		t.Errorf("settings %+v, %v", settings, err)
	}
	member, err := client.Join(ctx, s.Keyspace)
	must(t, err)
	_, err = member.Next(ctx)
	must(t, err)
	member.Close()
	reader, err := client.Read(ctx, map[int]topic.Position{0: {}})
	must(t, err)
	defer reader.Close()
	relay(ctx, t, client, reader, "old")

	// These answer the fetch in flight, so that none is there to meet the deletion.
	_, err = client.Produce(ctx, []kafka.Message{{Value: []byte("old")}}, time.Minute)
	must(t, err)
	s.Topic.Delete()
	s.Topic.Create(1, nil)
	s.Topic.Send(s.Traffic.Fleet(200)...)
	awaitReplaced(ctx, t, reader, 101)
}
