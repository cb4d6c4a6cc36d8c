package server

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/query"
)

const (
	// readWithin limits a read, with its wait for receipts.
	readWithin = 10 * time.Second
	// maxVesselsInFlight bounds the memory of the answers that are being made or sent. A read counts as its limit, and
	// as a default page at least.
	maxVesselsInFlight = 200_000
	// maxWaits bounds the requests that are waiting for receipts, each of which polls Cassandra.
	maxWaits = 1000
)

// read is a request that has been parsed. Its answer is encoded as JSON.
type read struct {
	limit  int
	answer func(context.Context) (any, error)
}

// read adds what every read has: the check of its center, its limits, and the parameters after and max_age.
func (s *Server) read(plan func(query.Center, *http.Request, *params) read) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		center, _, err := s.authorize(r)
		if err != nil {
			return err
		}
		p := parse(r)
		receipts := p.receipts()
		read := plan(p.source(s.db).Center(center), r, p)
		if err := p.done(); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(r.Context(), readWithin)
		defer cancel()
		if err := s.wait(ctx, receipts); err != nil {
			return err
		}
		weight := int64(max(read.limit, defaultLimit))
		if !s.reads.TryAcquire(weight) {
			return errBusy
		}
		defer s.reads.Release(weight)
		answer, err := read.answer(ctx)
		if err != nil {
			return err
		}
		return writeJSON(w, answer)
	}
}

// wait has a limit of its own, so that requests for receipts that never come hold up no other read.
func (s *Server) wait(ctx context.Context, receipts []events.Receipt) error {
	if len(receipts) == 0 {
		return nil
	}
	defer s.waits.Add(-1)
	if s.waits.Add(1) > maxWaits {
		return errBusy
	}
	err := s.db.WaitFor(ctx, receipts...)
	if err != nil && ctx.Err() != nil && !errors.Is(err, query.ErrDeadLetter) {
		return errNotYet
	}
	return err
}

func vessel(center query.Center, r *http.Request, p *params) read {
	id, err := events.ParseID(r.PathValue("id"))
	if field, ok := errors.AsType[*events.FieldError](err); ok {
		p.refuse("id: %s", field.Cause)
	}
	return read{1, func(ctx context.Context) (any, error) { return center.Get(ctx, id.UUID) }}
}

func vessels(center query.Center, _ *http.Request, p *params) read {
	name, byName := p.lookup("name")
	category, byCategory := p.lookup("category")
	list := center.List()
	switch {
	case byName && byCategory:
		p.refuse("give name or category, and not both; /search combines them")
	case byName:
		list = center.ByName(name)
	case byCategory:
		list = center.ByCategory(category)
	}
	return pageOf(list, p)
}

func departures(center query.Center, r *http.Request, p *params) read {
	since, back := p.moment("since")
	until, _ := p.moment("until")
	window := center.Departures(r.PathValue("port")).Since(since).Until(until)
	if back != 0 {
		window = window.Within(back)
	}
	return pageOf(window.List, p)
}

func pageOf(list query.List, p *params) read {
	limit, cursor := p.limit(), p.text("cursor")
	return read{limit, func(ctx context.Context) (any, error) { return list.Page(ctx, limit, cursor) }}
}

func search(center query.Center, _ *http.Request, p *params) read {
	s := query.Search{
		Text: p.text("q"), Category: p.text("category"), CreationCenter: p.text("creation_center"), Port: p.text("port"),
		Attributes: p.attributes(), Offset: p.number("offset", 0), Limit: p.limit(),
	}
	return read{s.Limit, func(ctx context.Context) (any, error) { return center.Search(ctx, s) }}
}

func marshal(answer any) ([]byte, error) {
	if v, ok := answer.(query.Vessel); ok {
		return v.MarshalJSON() // json.Marshal would parse the result again, which takes longer than the read
	}
	return json.Marshal(answer)
}

func writeJSON(w http.ResponseWriter, answer any) error {
	body, err := marshal(answer)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(append(body, '\n')) // it fails only if the caller has left
	return nil
}
