//go:build faults

package main

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/vesselprojector/vessel-projector/integration/apiclient"
	"github.com/vesselprojector/vessel-projector/integration/judge"
	"github.com/vesselprojector/vessel-projector/internal/read/server"
	"github.com/vesselprojector/vessel-projector/query"
)

// serve starts the server of "projector serve" in this process, so that it is killed and frozen with the witness.
func serve(ctx context.Context, db *query.DB) apiclient.Client {
	s, err := server.New(db, server.Config{Centers: []string{*center}, Log: slog.Default()})
	if err != nil {
		log.Fatal(err)
	}
	listener, err := s.Listen("127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go func() { log.Fatal(s.Serve(ctx, listener)) }()
	return apiclient.Client{URL: "http://" + listener.Addr().String()}
}

func httpKinds(client apiclient.Client) []kind {
	base := apiclient.Center(*center)
	return []kind{
		{"http get", getPause, func(ctx context.Context, r *judge.Read) ([]query.Vessel, error) {
			r.Asked = []int{rand.IntN(*fleet)}
			var v query.Vessel
			err := client.Get(ctx, fmt.Sprint(base, "/vessels/", judge.ID(r.Asked[0])), &v)
			if apiclient.Code(err) == "not_found" {
				return nil, nil
			}
			return []query.Vessel{v}, err
		}},
		{"http search", listPause, func(ctx context.Context, _ *judge.Read) ([]query.Vessel, error) {
			var found query.Found
			err := client.Get(ctx, fmt.Sprint(base, "/search?q=ship&limit=", query.MaxPageSize), &found)
			return found.Vessels, err
		}},
		{"http cached", listPause, func(ctx context.Context, r *judge.Read) ([]query.Vessel, error) {
			r.MaxAge, r.ByScope = maxAge, true
			return client.List(ctx, fmt.Sprint(base, "/vessels?max_age=", maxAge), query.MaxPageSize)
		}},
	}
}

// stream resumes after a broken connection, as a browser does. None of the faults excuses a problem.
func (w *witness) stream(ctx context.Context, client apiclient.Client) error {
	for from := *httpFrom; ; time.Sleep(time.Second) {
		for e, err := range client.Changes(ctx, *center, from) {
			switch {
			case apiclient.Code(err) != "":
				return err
			case err != nil:
				log.Print("the stream ended: ", err)
			case e.Live:
				from = e.ID
				log.Print("the stream is live")
			case e.Name == "change":
				from = e.ID
				w.record(judge.Record{Change: &judge.Change{
					Source: judge.Source{Kind: "http watch", Center: *center},
					Row:    judge.Row{Vessel: judge.Number(e.UUID), State: stateOf(e.Vessel)},
					At:     time.Now(), Token: e.ID,
				}})
			}
		}
	}
}
