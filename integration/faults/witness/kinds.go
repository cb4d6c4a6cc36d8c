//go:build faults

package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/judge"
	"github.com/vesselprojector/vessel-projector/query"
)

const (
	maxAge = 500 * time.Millisecond
	// The pauses leave most of two cores to the servers.
	getPause, listPause = 40 * time.Millisecond, 300 * time.Millisecond
)

// kind is one way to read. Its function notes in the read what was asked for, and
// what the answer may lack. To judge another way, add it here and to readKinds in the test.
type kind struct {
	name  string
	pause time.Duration
	read  func(context.Context, *judge.Read) ([]query.Vessel, error)
}

// kinds relies on every vessel being a tug with "ship" in its name.
func kinds(db, cached *query.DB) []kind {
	c := db.Center(*center)
	return []kind{
		{"get", getPause, func(ctx context.Context, r *judge.Read) ([]query.Vessel, error) {
			r.Asked = []int{rand.IntN(*fleet)}
			v, err := c.Get(ctx, judge.ID(r.Asked[0]))
			if errors.Is(err, query.ErrNotFound) {
				return nil, nil
			}
			return []query.Vessel{v}, err
		}},
		{"list", listPause, func(ctx context.Context, r *judge.Read) ([]query.Vessel, error) {
			r.ByScope = true
			return collect(ctx, c.List())
		}},
		{"category", listPause, func(ctx context.Context, r *judge.Read) ([]query.Vessel, error) {
			r.ByScope = true
			return collect(ctx, c.ByCategory("tug"))
		}},
		{"search", listPause, func(ctx context.Context, _ *judge.Read) ([]query.Vessel, error) {
			found, err := c.Search(ctx, query.Search{Text: "ship", Limit: query.MaxPageSize})
			return found.Vessels, err
		}},
		{"cached", listPause, func(ctx context.Context, r *judge.Read) ([]query.Vessel, error) {
			r.MaxAge, r.ByScope = maxAge, true
			return collect(ctx, cached.Cached(maxAge).Center(*center).List())
		}},
	}
}

func collect(ctx context.Context, list query.List) (vessels []query.Vessel, _ error) {
	for v, err := range list.All(ctx) {
		if err != nil {
			return nil, err
		}
		vessels = append(vessels, v)
	}
	return vessels, nil
}

func stateOf(v query.Vessel) judge.State {
	return judge.State{Name: v.Name, Hidden: v.Visibility == events.CreationCenterOnly}
}
