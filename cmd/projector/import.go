package main

import (
	"context"
	"fmt"
	"io"
	"iter"
	"strings"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/csvimport"
	"github.com/vesselprojector/vessel-projector/projection"
)

type importCmd struct {
	Kind csvimport.Kind `arg:"" enum:"vessels,departures" help:"What the rows are: vessels (id, name, category, creation_center, visibility) or departures (id, port, departed_at)."`
	File string         `arg:"" help:"The CSV file; - is standard input."`

	Column      []string `help:"Take a field from the column with another header. Repeats." sep:"none" placeholder:"FIELD=HEADER"`
	Set         []string `help:"Give a field the same value in every row. Repeats." sep:"none" placeholder:"FIELD=VALUE"`
	IDKind      string   `name:"id-kind" help:"The id is no UUID but of this kind, such as imo: the UUID is version 5 of KIND:id." placeholder:"KIND"`
	Cargo       string   `help:"Categories that match this anywhere, in any case, become cargo." placeholder:"REGEX"`
	AsOf        string   `help:"The time of the Created events. The default, 2000-01-01T00:00:00Z, never undoes a live event." placeholder:"TIME"`
	Zone        string   `help:"The zone of times that have none, such as Europe/Oslo." placeholder:"ZONE"`
	DateOrder   string   `help:"dmy or mdy, for dates that do not start with the year." placeholder:"ORDER"`
	SkipBadRows bool     `help:"Report bad rows and publish the others."`
	sendFlags
}

func (importCmd) Help() string {
	return "It checks the whole file first: by default, if any row is bad, nothing is published.\n\n" + examples(
		"projector import vessels ships.csv --id-kind imo --column 'id=IMO Number' --set creation_center=oslo",
		"projector import departures calls.csv --id-kind imo --zone Europe/Oslo --date-order dmy --dry-run")
}

func (c importCmd) Run(ctx context.Context, a *app) (err error) {
	options := csvimport.Options{Kind: c.Kind, IDKind: c.IDKind, Cargo: c.Cargo, Zone: c.Zone, DateOrder: c.DateOrder}
	if options.Columns, err = pairs("--column", c.Column); err != nil {
		return err
	}
	if options.Set, err = pairs("--set", c.Set); err != nil {
		return err
	}
	if c.AsOf != "" {
		if options.AsOf, err = events.ParseTime(c.AsOf); err != nil {
			return fmt.Errorf("--as-of: %w", err)
		}
	}
	layout, whose := projection.DefaultLayout(), "the default"
	if c.Kind == csvimport.Departures && !c.DryRun {
		if own, err := keyspaceLayout(ctx, a); err == nil {
			layout, whose = own, "the keyspace's"
		}
	}
	expired, now := 0, time.Now()
	sent, err := c.send(ctx, a, job{
		file: c.File, skipBad: c.SkipBadRows,
		read: func(r io.Reader, name string) iter.Seq2[events.Event, error] {
			options.File = name
			return csvimport.Read(r, options)
		},
		checked: func(e events.Event) {
			if d, ok := e.Data.(events.DepartureRecorded); ok {
				if _, live := layout.TTL(d.DepartedAt, now); !live {
					expired++
				}
			}
		},
	})
	if err != nil && sent.confirmed == nil {
		return err
	}
	if expired > 0 {
		a.say("warning: %d departures have already expired under %s departure TTL of %s. They show on their vessels, "+
			`but not in "query departures"; see "projector migrate --departure-ttl".`, expired, whose, layout.DepartureTTL)
	}
	if c.DryRun {
		return nil
	}
	result := []field{{"events", sent.events}, {"skipped_rows", sent.skipped}}
	if sent.confirmed != nil {
		n := sent.confirmed.Vessels
		result = append(result, field{"in_effect", n[projection.InEffect]}, field{"overruled", n[projection.Overruled]}, field{"no_vessel", n[projection.NoVessel]})
		if err == nil && sent.events > 0 && n[projection.InEffect] == 0 {
			err = no(`the import changed nothing: later events overrule it, or its ids are of no vessel; "projector inspect UUID" says which`)
		}
	}
	a.out.record(result...)
	return err
}

// keyspaceLayout is only for a warning, so it does not try for long: a
// publisher need not have access to Cassandra.
func keyspaceLayout(ctx context.Context, a *app) (projection.Layout, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	cluster, err := a.cluster(ctx)
	if err != nil {
		return projection.Layout{}, err
	}
	k, err := a.resolve(ctx, cluster)
	if err != nil {
		return projection.Layout{}, err
	}
	return k.Layout, nil
}

func pairs(flag string, list []string) (map[string]string, error) {
	m := map[string]string{}
	for _, pair := range list {
		name, value, ok := strings.Cut(pair, "=")
		if _, twice := m[name]; !ok || twice {
			return nil, fmt.Errorf("%s %q: give each field once, as FIELD=TEXT", flag, pair)
		}
		m[name] = value
	}
	return m, nil
}
