package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/cassandra"
	"github.com/vesselprojector/vessel-projector/events/publish"
	"github.com/vesselprojector/vessel-projector/internal/local"
	"github.com/vesselprojector/vessel-projector/internal/metrics"
	"github.com/vesselprojector/vessel-projector/internal/pipeline"
	"github.com/vesselprojector/vessel-projector/kafka"
	"github.com/vesselprojector/vessel-projector/query"
)

type demoCmd struct {
	Keep bool `help:"Stay up afterwards, and print commands to try."`
}

func (demoCmd) Help() string {
	return "It needs Java 17 or 21, and Maven to fetch Apache Kafka and Apache Cassandra once. " +
		"It ignores every connection setting, and leaves no process or data behind.\n\n" + examples("projector demo --keep")
}

func (c demoCmd) Run(ctx context.Context, a *app) error {
	ctx, stopOnHangup := signal.NotifyContext(ctx, syscall.SIGHUP)
	defer stopOnHangup()
	servers, err := local.Start(ctx, local.Options{Say: func(s string) { a.say("%s", s) }})
	if err != nil {
		return err
	}
	defer servers.Stop()

	const topic, keyspace = "vessel-events", "vessel"
	a.say("Creating the topic and the keyspace.")
	cluster, err := cassandra.New(cassandra.Config{Hosts: servers.Hosts(), Timeout: 30 * time.Second})
	if err != nil {
		return err
	}
	defer cluster.Close()
	if _, err := cluster.Migrate(ctx, cassandra.Migration{Keyspace: keyspace}); err != nil {
		return err
	}
	client, err := kafka.New(kafka.Config{Brokers: servers.Brokers(), Topic: topic})
	if err != nil {
		return err
	}
	defer client.Close()
	if _, err := client.Create(ctx, 3, 1); err != nil {
		return err
	}
	t := &tour{out: newPrinter(a.out, "table"), flush: a.out.flush, cluster: cluster, kafka: client, keyspace: keyspace}
	if t.publisher, err = publish.Open(ctx, publish.Config{Brokers: servers.Brokers(), Topic: topic}); err != nil {
		return err
	}
	defer t.publisher.Close()
	t.db = query.On(cluster, keyspace, true)

	a.say("Starting a projector.")
	running, stop := context.WithCancel(ctx)
	defer stop()
	parts, running := errgroup.WithContext(running)
	parts.Go(func() error {
		return pipeline.Run(running, pipeline.Config{
			Topic: client, Cluster: cluster, Keyspace: keyspace, Concurrency: 8, Metrics: metrics.New(),
			Log: slog.New(slog.NewTextHandler(a.errOut, &slog.HandlerOptions{Level: slog.LevelWarn})),
		}, "")
	})
	parts.Go(func() error {
		defer stop()
		if err := t.run(running); err != nil || !c.Keep {
			return err
		}
		printInvitation(t.out, servers)
		err := errors.Join(t.out.flush(), t.flush())
		<-running.Done()
		return err
	})
	err = parts.Wait()
	a.say("Stopping the servers.")
	return err
}

func printInvitation(out *printer, servers *local.Servers) {
	// Under "go run" too, this binary is there for as long as the demo is.
	self, err := os.Executable()
	if err != nil {
		self = "projector"
	}
	fmt.Fprintf(out, `
The servers and the projector stay up until Ctrl-C. In another terminal:

  export PROJECTOR_BROKERS=%s PROJECTOR_CASSANDRA=%s
  projector() { '%s' "$@"; }

  projector query list --center bergen
  projector inspect %s
  projector status
  projector verify
`, servers.Brokers()[0], servers.Hosts()[0], strings.ReplaceAll(self, "'", `'\''`), demoID("Belle Étoile"))
}
