package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/vesselprojector/vessel-projector/events/publish"
	"github.com/vesselprojector/vessel-projector/internal/operate/local"
	"github.com/vesselprojector/vessel-projector/query"
)

type demoCmd struct {
	Keep bool `help:"Stay up afterwards, serve the page, and print commands to try."`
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
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer listener.Close()
		printInvitation(a.out, s, listener.Addr())
		if err := a.out.flush(); err != nil {
			return err
		}
		return s.serve(ctx, listener)
	})
}

func printInvitation(out *printer, s *stack, page net.Addr) {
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

To watch a ship vanish, open the screens of two centers side by side:

  http://%[4]s/?center=le-havre
  http://%[4]s/?center=bergen

Then hide le-havre's Cap Lumière. It leaves bergen's screen, and stays on le-havre's:

  projector hide %[5]s
  projector reveal %[5]s
`, s.exports(), strings.ReplaceAll(self, "'", `'\''`), demoID("Belle Étoile"), page, demoID("Cap Lumière"))
}
