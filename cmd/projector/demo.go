package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/vesselprojector/vessel-projector/events/publish"
	"github.com/vesselprojector/vessel-projector/internal/operate/local"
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
	return runStack(ctx, a, local.Options{}, func(ctx context.Context, s *stack) error {
		publisher, err := publish.Open(ctx, publish.Config{Brokers: s.Brokers(), Topic: stackTopic})
		if err != nil {
			return err
		}
		defer publisher.Close()
		a.out.format = "table"
		db, err := query.Open(ctx, query.Config{Hosts: s.Hosts(), Keyspace: stackKeyspace})
		if err != nil {
			return err
		}
		defer db.Close()
		t := &tour{stack: s, out: vesselPrinter{printer: a.out}, publisher: publisher, db: db}
		if err := t.run(ctx); err != nil || !c.Keep {
			return err
		}
		printInvitation(a.out, s)
		err = a.out.flush()
		<-ctx.Done()
		return err
	})
}

func printInvitation(out *printer, s *stack) {
	// This binary exists for as long as the demo runs, even under "go run".
	self, err := os.Executable()
	if err != nil {
		self = "projector"
	}
	fmt.Fprintf(out, `
The servers and the projector stay up until Ctrl-C. In another terminal:

  %s
  projector() { '%s' "$@"; }

  projector query list --center bergen
  projector query search lumeire --center bergen
  projector inspect %s
  projector status
  projector verify
`, s.exports(), strings.ReplaceAll(self, "'", `'\''`), demoID("Belle Étoile"))
}
