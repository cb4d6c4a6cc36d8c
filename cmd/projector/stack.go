package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/cassandra"
	"github.com/vesselprojector/vessel-projector/internal/operate/lifecycle"
	"github.com/vesselprojector/vessel-projector/internal/operate/local"
	"github.com/vesselprojector/vessel-projector/internal/read/server"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/write/metrics"
	"github.com/vesselprojector/vessel-projector/internal/write/pipeline"
	"github.com/vesselprojector/vessel-projector/kafka"
	"github.com/vesselprojector/vessel-projector/query"
)

const stackTopic, stackKeyspace = "vessel-events", "vessel"

// stack is what demo and dev run: local servers, with a topic and a keyspace.
type stack struct {
	*local.Servers
	cluster *cassandra.Cluster
	topic   *kafka.Client
	log     *slog.Logger
}

// exports is the shell command that aims other commands at the stack.
func (s *stack) exports() string {
	return fmt.Sprintf("export PROJECTOR_BROKERS=%s PROJECTOR_CASSANDRA=%s", s.Brokers()[0], s.Hosts()[0])
}

// serve answers HTTP for every center, until ctx ends. The listener must be on loopback.
func (s *stack) serve(ctx context.Context, listener net.Listener) error {
	db, err := query.Open(ctx, query.Config{Hosts: s.Hosts(), Keyspace: stackKeyspace})
	if err != nil {
		return err
	}
	defer db.Close()
	handler, err := server.New(db, server.Config{Centers: []string{"*"}, Log: s.log})
	if err != nil {
		return err
	}
	return handler.Serve(ctx, listener)
}

// runStack keeps the servers and a projector up until use returns. The context
// of use ends at a signal, or if the projector fails.
func runStack(ctx context.Context, a *app, options local.Options, use func(context.Context, *stack) error) error {
	ctx, stopOnHangup := signal.NotifyContext(ctx, syscall.SIGHUP)
	defer stopOnHangup()
	// A signal during start-up stops the servers at once. Later, the projector stops first.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopServing()
	started := context.AfterFunc(ctx, stopServing)
	options.Say = func(s string) { a.say("%s", s) }
	servers, err := local.Start(serving, options)
	started()
	if err != nil {
		return err
	}
	defer servers.Stop()
	defer a.say("Stopping the servers.")

	s := &stack{Servers: servers, log: slog.New(slog.NewTextHandler(a.errOut, &slog.HandlerOptions{Level: slog.LevelWarn}))}
	s.cluster, err = cassandra.New(cassandra.Config{Hosts: s.Hosts(), Timeout: 30 * time.Second})
	if err != nil {
		return err
	}
	defer s.cluster.Close()
	s.topic, err = kafka.New(kafka.Config{Brokers: s.Brokers(), Topic: stackTopic})
	if err != nil {
		return err
	}
	defer s.topic.Close()
	a.say("Creating the topic and the keyspace, unless they exist.")
	config := pipeline.Config{
		Topic: s.topic, Cluster: s.cluster, Keyspace: stackKeyspace, Concurrency: 8, Metrics: metrics.New(), Log: s.log,
	}
	migration := lifecycle.MigrateOptions{Migration: store.Migration{Keyspace: stackKeyspace}, Hid: a.noteHidden}
	if _, err := lifecycle.Migrate(ctx, s.cluster, config, migration); err != nil {
		return err
	}
	if _, err := s.topic.Create(ctx, 3, 1); err != nil {
		return err
	}

	a.say("Starting a projector.")
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return pipeline.Run(ctx, config, "") })
	parts.Go(func() error {
		defer stop()
		return use(ctx, s)
	})
	return parts.Wait()
}
