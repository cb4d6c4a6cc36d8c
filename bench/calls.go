package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/events/publish"
	"github.com/vesselprojector/vessel-projector/integration/apiclient"
	"github.com/vesselprojector/vessel-projector/query"
	"github.com/vesselprojector/vessel-projector/register"
	"github.com/vesselprojector/vessel-projector/watch"
)

// call is a line of the table of commands.
type call struct {
	name string
	do   func() error
}

func errOf[T any](_ T, err error) error { return err }

// timeCalls times the public packages beside a running projector. Lines are the
// changes in wire form, and like is a vessel that has departed.
func (s site) timeCalls(changes []change, lines [][]byte, like vessel, report func(row, cell string)) {
	for _, c := range slices.Concat(eventCalls(changes, lines), s.serverCalls(changes, like), s.routeCalls(like), s.registerCalls()) {
		s.CatchUp()
		calls, began := 0, time.Now()
		for ; calls == 0 || time.Since(began) < 100*time.Millisecond; calls++ {
			if err := c.do(); err != nil {
				s.Fatalf("%s: %w", c.name, err)
			}
		}
		report(c.name, duration(time.Since(began).Seconds()/float64(calls)))
	}
}

func eventCalls(changes []change, lines [][]byte) []call {
	forAll := func(name string, do func(i int) error) call {
		return call{"`" + name + "`, for every vessel", func() error {
			for i := range changes {
				if err := do(i); err != nil {
					return err
				}
			}
			return nil
		}}
	}
	ids := each(changes, func(c change) string { return c.after.ID.String() })
	instants := each(changes, func(c change) string { return c.event.Time.Format(time.RFC3339Nano) })
	receipt, now := events.Receipt{Topic: "vessel-events", Partition: 3, Offset: 81}, time.Now()
	return []call{
		forAll("events.Decode", func(i int) error { return errOf(events.Decode(events.Record{Value: lines[i], Timestamp: now})) }),
		forAll("Event.UnmarshalJSON", func(i int) error { return new(events.Event).UnmarshalJSON(lines[i]) }),
		forAll("Event.MarshalJSON", func(i int) error { return errOf(changes[i].event.MarshalJSON()) }),
		forAll("Event.Normalize", func(i int) error { return errOf(changes[i].event.Normalize()) }),
		forAll("Event.CheckClock", func(i int) error { return changes[i].event.CheckClock(now) }),
		forAll("events.Name", func(i int) error { return errOf(events.Name(changes[i].after.Name)) }),
		forAll("events.Category", func(i int) error { return errOf(events.Category(changes[i].after.Category)) }),
		forAll("events.Center", func(i int) error { return errOf(events.Center(changes[i].after.Center)) }),
		forAll("events.Port", func(i int) error { return errOf(events.Port(ports[i%len(ports)])) }),
		forAll("events.LookupName", func(i int) error { return errOf(events.LookupName(changes[i].after.Name)) }),
		forAll("events.LookupCategory", func(i int) error { return errOf(events.LookupCategory(changes[i].after.Category)) }),
		forAll("events.LookupCenter", func(i int) error { return errOf(events.LookupCenter(changes[i].after.Center)) }),
		forAll("events.LookupPort", func(i int) error { return errOf(events.LookupPort(ports[i%len(ports)])) }),
		forAll("events.Narrow", func(i int) error { return errOf(events.Narrow(changes[i].after.Name), nil) }),
		forAll("events.ParseSubject", func(i int) error { return errOf(events.ParseSubject(ids[i])) }),
		forAll("events.ParseTime", func(i int) error { return errOf(events.ParseTime(instants[i])) }),
		forAll("events.VesselID", func(i int) error { return errOf(events.VesselID("hull", ids[i][:8])) }),
		forAll("events.ParseReceipt(Receipt.String)", func(int) error { return errOf(events.ParseReceipt(receipt.String())) }),
		forAll("publish.Check", func(i int) error { return publish.Check(changes[i].event) }),
		forAll("Vessel.MarshalJSON", func(i int) error { return errOf(query.Vessel{Name: changes[i].after.Name}.MarshalJSON()) }),
	}
}

// serverCalls publish only what is in the topic already, so the tables stay as they are.
func (s site) serverCalls(changes []change, like vessel) []call {
	ctx, config := s.ctx, publish.Config{Brokers: s.Brokers, Topic: s.Topic.Name}
	publisher, err := publish.Open(ctx, config)
	s.must(err)
	s.Cleanup(publisher.Close)
	db := s.Reader()
	center, all := db.Center(like.Center), each(changes, func(c change) events.Event { return c.event })
	var receipts []events.Receipt
	token, err := s.watchUntilLive(db, "")
	s.must(err)
	calls := []call{
		{"`publish.Open`", func() error { return closed(publish.Open(ctx, config)) }},
		{"`Publish`, one event", func() error { return errOf(publisher.Publish(ctx, all[0])) }},
		{"`Publish`, every vessel", func() (err error) { receipts, err = publisher.Publish(ctx, all...); return err }},
		{"`query.Open`", func() error { return closed(query.Open(ctx, query.Config{Hosts: s.Hosts, Keyspace: s.Keyspace})) }},
		{"`query.New`", func() error { return closed(query.New(ctx, s.cql, s.Keyspace)) }},
		{"`WaitFor`, every receipt, once projected", func() error { return db.WaitFor(ctx, receipts...) }},
		{"`Confirm`, once projected", func() error { return db.Confirm(ctx, all[0], receipts[0]) }},
		{"`watch.Changes`, until live", func() error { return errOf(s.watchUntilLive(db, "")) }},
		{"`watch.Changes`, catching up on every vessel", func() error { return errOf(s.watchUntilLive(db, token)) }},
		{"`Staleness`", func() error { return errOf(db.Staleness(ctx)) }},
		{"`Get`", func() error { return errOf(center.Get(ctx, like.ID)) }},
		{"`Unrestricted.Get`", func() error { return errOf(db.Unrestricted().Get(ctx, like.ID)) }},
	}
	for _, l := range []struct {
		name string
		query.List
	}{
		{"List", center.List()},
		{"ByName", center.ByName(string([]rune(like.Name)[:3]))},
		{"ByCategory", center.ByCategory(like.Category)},
		{"Departures", center.Departures(like.Port).List},
		{"Departures.Since.Until", center.Departures(like.Port).Since(like.DepartedAt).Until(time.Now()).List},
		{"Unrestricted.Departures.Within", db.Unrestricted().Departures(like.Port).Within(departuresSpan).List},
	} {
		calls = append(calls,
			call{fmt.Sprintf("`%s.Page`", l.name), func() error { return errOf(l.Page(ctx, pageSize, "")) }},
			call{fmt.Sprintf("`%s.All`", l.name), func() error { return drain(l.All(ctx)) }})
	}
	return calls
}

// routeCalls are the routes of a running "projector serve", from the tables and from memory.
func (s site) routeCalls(like vessel) (calls []call) {
	address := s.FreeAddress()
	s.Start("serve", "--listen", address, "--center", "*")
	s.AwaitStatus(address, "/readyz", http.StatusOK)
	client := apiclient.Client{URL: "http://" + address}
	values := strings.NewReplacer("{id}", like.ID.String(), "{port}", like.Port, "{category}", url.QueryEscape(like.Category))
	for _, route := range []string{
		"/vessels?limit=50", "/vessels?limit=50&name=star", "/vessels?limit=50&category={category}",
		"/vessels/{id}?", "/departures/{port}?limit=50", "/search?q=star",
	} {
		for _, route := range []string{route, route + "&max_age=1s"} {
			path := apiclient.Center(like.Center) + values.Replace(route)
			calls = append(calls, call{"`GET " + route + "`", func() error { return client.Get(s.ctx, path, new(struct{})) }})
		}
	}
	return calls
}

// registerCalls change a vessel of their own, and delete it.
func (s site) registerCalls() []call {
	ctx, db, config := s.ctx, s.Reader(), register.Config{Source: "bench", Kafka: publish.Config{Brokers: s.Brokers}}
	r, err := register.Open(ctx, db, config)
	s.must(err)
	s.Cleanup(r.Close)
	f := newFleet(s.seed + 1)
	s.publish(f.creations(1))
	id := f.vessels[0].ID
	return []call{
		{"`register.Open`", func() error { return closed(register.Open(ctx, db, config)) }},
		{"`Register.Hide`", func() error { return errOf(r.Hide(ctx, id)) }},
		{"`Register.Reveal`", func() error { return errOf(r.Reveal(ctx, id)) }},
		{"`Register.Rename`", func() error { return errOf(r.Rename(ctx, id, "RENAMED")) }},
		{"`Register.Set`", func() error { return errOf(r.Set(ctx, id, register.Fields{Category: "tug"})) }},
		{"`Register.Delete`", func() error { return errOf(r.Delete(ctx, id)) }},
	}
}

// watchUntilLive returns the token of a watch that has caught up.
func (s site) watchUntilLive(db *query.DB, from string) (token string, err error) {
	ctx, stop := context.WithCancel(s.ctx)
	defer stop()
	config := watch.Config{Unrestricted: true, From: from}
	config.OnState = func(state watch.State) {
		if state.Live {
			token = state.Token
			stop()
		}
	}
	for _, err := range watch.Changes(ctx, db, config) {
		if err != nil && token == "" {
			return "", err
		}
	}
	return token, nil
}

func closed[T interface{ Close() }](opened T, err error) error {
	if err == nil {
		opened.Close()
	}
	return err
}

func drain(vessels iter.Seq2[query.Vessel, error]) error {
	failure := errors.New("no vessel was found")
	for _, err := range vessels {
		failure = err
		if err != nil {
			break
		}
	}
	return failure
}
