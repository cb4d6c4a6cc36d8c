package simulation

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/integration/twin"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/internal/write/metrics"
	"github.com/vesselprojector/vessel-projector/internal/write/pipeline"
)

// Site is a topic of one partition and an empty keyspace, for a test that
// scripts what no seed does: a refusal, or a report's exact words.
type Site struct {
	Topic   *twin.Topic
	Cluster *twin.Cluster
	Client  *twin.Client
	Config  pipeline.Config
	Logs    bytes.Buffer // to be read while nothing runs

	t *testing.T
}

// Script runs a test on a new site, in simulated time.
func Script(t *testing.T, test func(*testing.T, *Site)) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(epoch))
		s := &Site{Topic: twin.NewTopic(topicName, 1), Cluster: twin.NewCluster(), t: t}
		s.Cluster.Create(homeName, model.DefaultTTL)
		s.Client = s.Cluster.Connect()
		s.Config = pipeline.Config{
			Topic: s.Topic.Open(), Cluster: s.Client, Keyspace: homeName, Concurrency: 2,
			Log: slog.New(slog.NewTextHandler(&s.Logs, nil)), Metrics: metrics.New(),
		}
		test(t, s)
	})
}

// Must ends the test on an error.
func (s *Site) Must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Refused demands an error with those words.
func (s *Site) Refused(err error, words string) {
	s.t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		s.t.Fatalf("want an error with %q, got %v", words, err)
	}
}

// Keyspace opens the one that Config names.
func (s *Site) Keyspace() *store.Keyspace {
	s.t.Helper()
	k, err := s.Client.Open(s.t.Context(), s.Config.Keyspace)
	s.Must(err)
	return k
}

// Send publishes an event of that age.
func (s *Site) Send(vessel uuid.UUID, age time.Duration, data events.Data) (events.Event, events.Receipt) {
	s.t.Helper()
	e := events.Event{ID: "1", Source: "/test", Subject: vessel, Time: time.Now().Add(-age), Data: data}
	value, err := e.MarshalJSON()
	s.Must(err)
	return e, s.SendRaw(string(value))
}

// SendRaw publishes any value.
func (s *Site) SendRaw(value string) events.Receipt {
	return events.Receipt{Topic: topicName, Offset: s.Topic.Append(0, topic.Record{Timestamp: time.Now(), Value: []byte(value)})}
}

// Cargo publishes the Created, an hour old, of a new cargo vessel from oslo.
func (s *Site) Cargo(name string, visibility events.Visibility) uuid.UUID {
	id := uuid.New()
	s.Send(id, time.Hour, events.Created{Name: name, Category: "cargo", CreationCenter: "oslo", Visibility: visibility})
	return id
}

// Replay projects all that the topic holds.
func (s *Site) Replay() {
	s.t.Helper()
	_, err := pipeline.Replay(s.t.Context(), s.Config, pipeline.ReplayOptions{})
	s.Must(err)
}

// Project starts a projector that stops after that long, and returns a wait for its end.
func (s *Site) Project(d time.Duration) (wait func() error) {
	ctx, cancel := context.WithTimeout(s.t.Context(), d)
	ended, config := make(chan error, 1), s.Config
	go func() {
		defer cancel()
		ended <- pipeline.Run(ctx, config, "")
	}()
	return func() error { return <-ended }
}

// Intercept calls before ahead of each request, which its error fails.
func (s *Site) Intercept(before func(twin.Request) error) {
	s.Client.Network = func(_ context.Context, r twin.Request) error {
		if err := before(r); err != nil {
			return err
		}
		for _, part := range r.Parts {
			part()
		}
		return nil
	}
}
