package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/events/publish"
	"github.com/vesselprojector/vessel-projector/internal/operate/verify"
	"github.com/vesselprojector/vessel-projector/projection"
	"github.com/vesselprojector/vessel-projector/query"
)

// tour is what the demo shows. Its steps do nothing after one has failed.
type tour struct {
	*stack
	out       vesselPrinter
	publisher *publish.Publisher
	db        *query.DB
	err       error
}

func demoID(name string) uuid.UUID { return uuid.NewSHA1(uuid.NameSpaceURL, []byte("demo:"+name)) }

func (t *tour) run(ctx context.Context) error {
	now := time.Now().Truncate(time.Minute)
	event := func(name string, ago time.Duration, data events.Data) events.Event {
		return events.Event{ID: uuid.NewString(), Source: "/demo", Subject: demoID(name), Time: now.Add(-ago), Data: data}
	}
	created := func(name, category, center string, visibility events.Visibility) events.Event {
		data := events.Created{Name: name, Category: category, CreationCenter: center, Visibility: visibility}
		return event(name, 24*time.Hour, data)
	}
	departed := func(name, port string, ago time.Duration) events.Event {
		return event(name, ago, events.DepartureRecorded{Port: port, DepartedAt: now.Add(-ago)})
	}
	const star, gull = "Belle Étoile", "Havmåke"
	fleet := []events.Event{
		created(star, "cargo", "le-havre", events.AllCenters),
		created("Étoile du Large", "fishing", "le-havre", events.CreationCenterOnly),
		created("Cap Lumière", "cargo", "le-havre", events.AllCenters),
		created("Sjøstjerne", "cargo", "bergen", events.CreationCenterOnly),
		created(gull, "ferry", "bergen", events.AllCenters),
		departed(star, "FRLEH", 3*time.Hour),
		departed("Cap Lumière", "FRLEH", time.Hour),
		departed("Sjøstjerne", "NOBGO", 2*time.Hour),
	}
	bergen, leHavre := t.db.Center("bergen"), t.db.Center("le-havre")

	t.publish(ctx, "Two centers publish five vessels and three departures. Each keeps one vessel to itself.", fleet...)
	t.list(ctx, "Q1: what bergen sees", bergen.List())
	t.get(ctx, "Q2: bergen asks for "+star, bergen, star)
	t.list(ctx, `Q3: le-havre searches for "etoile"`, leHavre.ByName("etoile"))
	t.list(ctx, "Q4: the cargo vessels that bergen sees", bergen.ByCategory("cargo"))
	t.list(ctx, "Q5: recent departures from FRLEH, for bergen", bergen.Departures("FRLEH").List)
	t.search(ctx, "Search forgives a prefix, the order of words and a typo", bergen, "M/V etiole belle")
	t.scopes(ctx, star)

	t.publish(ctx, "le-havre hides "+star+". Its rows move from _ALL to its center.",
		event(star, 10*time.Minute, events.VisibilityChanged{Visibility: events.CreationCenterOnly}))
	t.scopes(ctx, star)
	t.get(ctx, "bergen asks for it", bergen, star)
	t.search(ctx, "bergen searches for it", bergen, "belle etoile")
	t.get(ctx, "le-havre asks for it", leHavre, star)

	t.publish(ctx, "Its public Created is delivered again, and a reveal from an hour ago arrives late. "+
		"Neither changes anything.",
		fleet[0], event(star, time.Hour, events.VisibilityChanged{Visibility: events.AllCenters}))
	t.scopes(ctx, star)
	t.get(ctx, "bergen asks for it", bergen, star)

	t.publish(ctx, "bergen deletes "+gull+".", event(gull, 0, events.Deleted{}))
	t.scopes(ctx, gull)
	t.list(ctx, "What bergen sees now", bergen.List())

	t.step("== verify compares every row with the topic.", func() error {
		k, err := t.cluster.Open(ctx, stackKeyspace)
		if err != nil {
			return err
		}
		found, err := verify.Run(ctx, verify.Options{Keyspace: k, Topic: t.topic})
		if err == nil {
			fmt.Fprintf(t.out, "%d vessels, %d rows, %d wrong\n", found.Vessels, found.Rows, found.Drifted)
		}
		return err
	})
	return t.err
}

func (t *tour) step(title string, show func() error) {
	if t.err == nil {
		fmt.Fprintf(t.out, "\n%s\n", title)
		t.err = errors.Join(show(), t.out.flush())
	}
}

func (t *tour) publish(ctx context.Context, title string, batch ...events.Event) {
	t.step("== "+title, func() error {
		receipts, err := t.publisher.Publish(ctx, batch...)
		if err != nil {
			return err
		}
		return t.db.WaitFor(ctx, receipts...)
	})
}

func (t *tour) list(ctx context.Context, title string, list query.List) {
	t.step(title+":", func() error { return t.out.list(ctx, list, 0) })
}

func (t *tour) search(ctx context.Context, title string, center query.Center, text string) {
	t.step(fmt.Sprintf("%s (%q):", title, text), func() error {
		found, err := center.Search(ctx, query.Search{Text: text})
		if err != nil {
			return err
		}
		if found.Total > 0 {
			t.out.begin()
		}
		for _, v := range found.Vessels {
			t.out.vessel(v)
		}
		if err := t.out.flush(); err != nil {
			return err
		}
		fmt.Fprintf(t.out, "%d found\n", found.Total)
		return nil
	})
}

func (t *tour) get(ctx context.Context, title string, center query.Center, name string) {
	t.step(title+":", func() error {
		v, err := center.Get(ctx, demoID(name))
		if errors.Is(err, query.ErrNotFound) {
			fmt.Fprintln(t.out, "not found")
			return nil
		}
		if err == nil {
			t.out.begin()
			t.out.vessel(v)
		}
		return err
	})
}

// scopes looks in the table itself, past the readers' filter.
func (t *tour) scopes(ctx context.Context, name string) {
	t.step("The scopes of table vessels that hold "+name+":", func() error {
		k, err := t.cluster.Open(ctx, stackKeyspace)
		if err != nil {
			return err
		}
		held := []string{}
		for _, scope := range []string{events.PublicScope, "bergen", "le-havre"} {
			_, found, err := k.Rows.Row(ctx, demoID(name), projection.Key{Table: projection.Vessels, Scope: scope})
			if err != nil {
				return err
			}
			if found {
				held = append(held, scope)
			}
		}
		fmt.Fprintln(t.out, held)
		return nil
	})
}
