//go:build faults && unix

package faults_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/internal/local"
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

func TestThreeBrokers(t *testing.T) {
	servers := harness.StartLocal(t, local.Options{Brokers: 3, NoCassandra: true})
	t.Run("frozen", func(t *testing.T) { brokerLost(t, servers, (*local.Server).Freeze, (*local.Server).Thaw) })
	t.Run("dead", func(t *testing.T) {
		brokerLost(t, servers, func(s *local.Server) error { s.Kill(); return nil }, func(s *local.Server) error { return s.Restart(t.Context()) })
	})
}

// The victim leads partitions, coordinates the group, and is the only broker that the client was given.
func brokerLost(t *testing.T, servers *harness.Servers, lose, restore func(*local.Server) error) {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	s := servers.Site(t)
	s.Eventually("all three brokers take a topic", func() error {
		brokers, err := s.Topic.Admin().ListBrokers(ctx)
		if err != nil || len(brokers) < 3 {
			return fmt.Errorf("%d brokers: %w", len(brokers), err)
		}
		return nil
	})
	_, err := open(t, s, s.Brokers...).Create(ctx, 6, 3)
	must(t, err)
	var victim int
	s.Eventually("the group has a coordinator", func() error {
		found := s.Topic.Admin().FindGroupCoordinators(ctx, s.Keyspace)[s.Keyspace]
		victim = int(found.NodeID) - 1
		return found.Err
	})
	client := open(t, s, s.Brokers[victim])
	reader, err := client.Read(ctx, map[int]topic.Position{0: {}, 1: {}, 2: {}, 3: {}, 4: {}, 5: {}})
	must(t, err)
	defer reader.Close()
	member, err := client.Join(ctx, s.Keyspace)
	must(t, err)
	defer member.Close()
	assignment, err := member.Next(ctx)
	must(t, err)
	relay(ctx, t, client, reader, "before")

	must(t, lose(servers.Local.Kafka[victim]))
	lost := time.Now()
	outcomes := make(chan error, 3)
	beside := func(what string, do func() error) {
		go func() {
			err := do()
			t.Logf("%s after %s", what, time.Since(lost).Round(time.Second/10))
			outcomes <- err
		}()
	}
	beside("rejoined", func() error {
		select {
		case <-assignment.Revoked:
		case <-ctx.Done():
		}
		next, err := member.Next(ctx)
		if err == nil && len(next.Partitions) != 6 {
			err = fmt.Errorf("the only member owns %v", next.Partitions)
		}
		return err
	})
	fresh := open(t, s, slices.Concat(s.Brokers[victim:], s.Brokers[:victim])...)
	beside("a new client had the bounds", func() error { _, err := fresh.Bounds(ctx); return err })
	beside("a new client had the settings", func() error { _, err := fresh.Settings(ctx); return err })
	defer func() {
		for range cap(outcomes) {
			if err := <-outcomes; err != nil {
				t.Error(err)
			}
		}
		must(t, restore(servers.Local.Kafka[victim]))
		relay(ctx, t, client, reader, "after")
	}()
	for stalled := false; !stalled; {
		fetches, err := reader.Poll(ctx)
		must(t, err)
		stalled = slices.ContainsFunc(fetches, func(f topic.Fetch) bool { return f.Stalled != nil })
	}
	relay(ctx, t, client, reader, "during")
	t.Logf("published and read after %s", time.Since(lost).Round(time.Second/10))
}

// Kafka 2.8 fetches by the topic's name, so it would serve a new topic's records as the old one's.
func TestOldestKafka(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	s := harness.StartLocal(t, local.Options{KafkaVersion: "2.8.2", NoCassandra: true}).Site(t)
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
	for err == nil {
		var fetches []topic.Fetch
		fetches, err = reader.Poll(ctx)
		if len(fetches) > 0 && fetches[0].Next > 101 {
			t.Fatal("the new topic was read as the old one")
		}
	}
	if !errors.Is(err, topic.ErrReplaced) {
		t.Error(err)
	}
}
