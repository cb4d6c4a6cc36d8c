package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"strings"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/events/publish"
	"github.com/vesselprojector/vessel-projector/internal/csvimport"
	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/projection"
)

type importCmd struct {
	Kind csvimport.Kind `arg:"" enum:"vessels,departures" help:"What the rows are: vessels (id, name, category, creation_center, visibility) or departures (id, port, departed_at, and departed_time for a time of day in its own column)."`
	File string         `arg:"" help:"The CSV file; - is standard input."`

	Column         []string `help:"Take a field from the column with another header. Repeats." sep:"none" placeholder:"FIELD=HEADER"`
	Set            []string `help:"Give a field the same value in every row. Repeats." sep:"none" placeholder:"FIELD=VALUE"`
	Default        []string `help:"Give a field this value where its cell is empty. Repeats." sep:"none" placeholder:"FIELD=VALUE"`
	Where          []string `help:"Read only the rows that have this value, in any case, under this header. Repeats: a row needs one of the values of each header." sep:"none" placeholder:"HEADER=VALUE"`
	IDKind         string   `name:"id-kind" help:"The id is no UUID but of this kind, such as imo: the UUID is version 5 of kind:ID." placeholder:"KIND"`
	AllowSharedIDs bool     `name:"allow-shared-ids" help:"Take an id that has three or more names in the file for one vessel, with the last."`
	Cargo          string   `help:"Categories that match this anywhere, in any case, become cargo." placeholder:"REGEX"`
	AsOf           string   `help:"The time of the Created events. The default, in January 2000, replaces an earlier import but never undoes a live event." placeholder:"TIME"`
	Zone           string   `help:"The zone of times that have none, such as Europe/Oslo." placeholder:"ZONE"`
	DateOrder      string   `help:"dmy or mdy, for dates that do not start with the year." placeholder:"ORDER"`
	SkipBadRows    bool     `help:"Report bad rows and publish the others."`
	Correct        bool     `help:"The departures are corrections, dated now: each replaces its vessel's, even one that left later. A row with neither port nor time says that there was none."`
	Diff           bool     `help:"Publish nothing, and count the vessels that would be new, changed, moved to another center, the same or overruled." xor:"send"`
	sendFlags
}

func (importCmd) Help() string {
	return "It checks the whole file first: by default, if any row is bad, nothing is published.\n\n" + examples(
		"projector import vessels ships.csv --id-kind imo --column 'id=IMO Number' --set creation_center=oslo",
		"projector import departures calls.csv --id-kind imo --zone Europe/Oslo --date-order dmy --dry-run")
}

func (c importCmd) options() (o csvimport.Options, err error) {
	o = csvimport.Options{
		Kind: c.Kind, IDKind: c.IDKind, Cargo: c.Cargo, Zone: c.Zone, DateOrder: c.DateOrder,
		Where: map[string][]string{}, Check: publish.Check,
	}
	if o.Columns, err = pairs("--column", c.Column); err != nil {
		return o, err
	}
	if o.Set, err = pairs("--set", c.Set); err != nil {
		return o, err
	}
	if o.Defaults, err = pairs("--default", c.Default); err != nil {
		return o, err
	}
	for _, pair := range c.Where {
		header, value, ok := strings.Cut(pair, "=")
		if !ok {
			return o, fmt.Errorf("--where %q: give it as HEADER=VALUE", pair)
		}
		o.Where[header] = append(o.Where[header], value)
	}
	if c.AsOf != "" {
		if o.AsOf, err = events.ParseTime(c.AsOf); err != nil {
			return o, fmt.Errorf("--as-of: %w", err)
		}
		if o.AsOf.IsZero() {
			return o, errors.New("--as-of: the zero time; leave it out for the default")
		}
	}
	return o, nil
}

// read yields a file's events. Vessels are read twice, as the first row of a
// shared id is bad only for what comes after it.
func (c importCmd) read(r io.Reader, o csvimport.Options) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		if c.Kind == csvimport.Vessels && !c.AllowSharedIDs {
			again, err := newScratchFile()
			if err != nil {
				yield(events.Event{}, err)
				return
			}
			defer again.Close()
			if o.SharedIDs, err = csvimport.FindSharedIDs(io.TeeReader(r, again), o); err != nil {
				yield(events.Event{}, withFlags(err))
				return
			}
			r = io.NewSectionReader(again, 0, math.MaxInt64)
		}
		for e, err := range csvimport.Read(r, o) {
			if !yield(e, withFlags(err)) {
				return
			}
		}
	}
}

func (c importCmd) Run(ctx context.Context, a *app) error {
	options, err := c.options()
	if err != nil {
		return err
	}
	layout, whose, now := projection.DefaultLayout(), "the default", time.Now()
	if c.Kind == csvimport.Departures && !c.DryRun {
		if k, err := tryResolve(ctx, a); err == nil {
			layout, whose, now = k.Layout, "the keyspace's", k.Now()
		}
	}
	if c.Correct {
		options.CorrectedAt = now
	}
	vessels, expired := fleet{}, 0
	count := func(e events.Event) {
		vessels.add(e)
		if d, ok := e.Data.(events.DepartureRecorded); ok && d.Port != "" {
			if _, live := layout.TTL(d.DepartedAt, now); !live {
				expired++
			}
		}
	}
	j := job{
		file: c.File, skipBad: c.SkipBadRows,
		read: func(r io.Reader, name string) iter.Seq2[events.Event, error] {
			options.File = name
			return c.read(r, options)
		},
		checked: []func(events.Event){count},
		passed: func(n counts) {
			vessels.report(a)
			vessels = nil
			if expired > 0 {
				a.say("warning: %d departures have already expired under %s departure TTL of %s. They show on their vessels, "+
					`but not in "query departures"; see "projector migrate --departure-ttl".`, expired, whose, layout.DepartureTTL)
			}
			if n.skipped > 0 {
				a.say("warning: skipped %d bad rows, and kept %d events", n.skipped, n.events)
			}
		},
	}
	if c.Diff {
		return c.diff(ctx, a, j)
	}
	sent, err := c.send(ctx, a, j)
	if err != nil && sent.confirmed == nil {
		return err
	}
	if c.DryRun {
		return nil
	}
	result := []field{{"events", sent.events}, {"skipped_rows", sent.skipped}}
	if sent.confirmed != nil {
		n := sent.confirmed.Vessels
		result = append(result, field{"in_effect", n[projection.InEffect]}, field{"overruled", n[projection.Overruled]}, field{"no_vessel", n[projection.NoVessel]})
		if err == nil && sent.events > 0 && n[projection.InEffect] == 0 {
			err = no(`the import changed nothing: later events overrule it, or its ids are of no vessel; "projector history ID" says which`)
		}
	}
	a.out.record(result...)
	return err
}

// diff is --diff.
func (c importCmd) diff(ctx context.Context, a *app, j job) error {
	var draft edit.Draft
	j.checked = append(j.checked, draft.Add)
	n, err := j.check(ctx, a, c.Encoding, io.Discard)
	if err != nil {
		return err
	}
	bar := a.progress()
	register, err := a.register(ctx, bar)
	if err != nil {
		return err
	}
	d, err := register.Diff(ctx, &draft)
	bar.clear()
	if err != nil {
		return err
	}
	for _, m := range d.Moved {
		a.say("%s %q would move from center %q to %q.", m.UUID, m.Name, m.CreationCenter, m.To)
	}
	if d.Hidden+d.Revealed > 0 {
		a.say("warning: it would hide %d public vessels, and reveal %d hidden ones.", d.Hidden, d.Revealed)
	}
	a.out.record(field{"new", d.New}, field{"changed", d.Changed}, field{"moved", len(d.Moved)}, field{"same", d.Same},
		field{"overruled", d.Overruled}, field{"no_vessel", d.NoVessel}, field{"skipped_rows", n.skipped})
	return nil
}

// tryResolve does not try for long, as an import can do without: a
// publisher need not have access to Cassandra.
func tryResolve(ctx context.Context, a *app) (*store.Keyspace, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	return a.resolve(ctx)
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
