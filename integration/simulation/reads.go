package simulation

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/query"
)

// read is a read of package query, and which vessels the model expects of it.
type read struct {
	name string
	// Only one of these is set.
	list   func(query.Center) query.List
	search *query.Search

	holds func(model.Vessel) bool
	// key is what places a vessel in a list. A vessel whose key changes has moved.
	key func(model.Vessel) string
}

func always(model.Vessel) bool { return true }

func byName(fragment string) read {
	return read{
		name:  "ByName " + fragment,
		list:  func(c query.Center) query.List { return c.ByName(fragment) },
		holds: func(v model.Vessel) bool { return strings.Contains(model.Fold(v.Name), fragment) },
		key:   func(v model.Vessel) string { return v.Scope() + v.Name },
	}
}

func byCategory(category string) read {
	return read{
		name:  "ByCategory " + category,
		list:  func(c query.Center) query.List { return c.ByCategory(category) },
		holds: func(v model.Vessel) bool { return v.Category == category },
		key:   model.Vessel.Scope,
	}
}

func departures(port string) read {
	return read{
		name:  "Departures " + port,
		list:  func(c query.Center) query.List { return c.Departures(port).List },
		holds: func(v model.Vessel) bool { return v.Port == port && epoch.Sub(v.DepartedAt) < 20*time.Hour },
		key:   func(v model.Vessel) string { return v.DepartedAt.String() },
	}
}

var (
	listAll   = read{name: "List", list: query.Center.List, holds: always, key: model.Vessel.Scope}
	searchAll = read{name: "Search", search: &query.Search{}, holds: always}

	// Every name but one holds this fragment, so most renames keep a vessel in the list.
	listByName = byName("a")
	otherLists = []read{listAll, byCategory("cargo"), byCategory("ferry"), departures(ports[0]), departures(ports[1])}
	searches   = []read{
		searchAll,
		{
			name: "Search ivy", search: &query.Search{Text: "ivy"},
			holds: func(v model.Vessel) bool { return v.Name == "Ivy" || strings.Contains(v.Attributes, "Ivy") }, // a former name
		},
		{
			name: "Search by flag", search: &query.Search{Attributes: map[string]string{"flag": "MT"}},
			holds: func(v model.Vessel) bool { return strings.Contains(v.Attributes, "MT") },
		},
	}
)

// answer is the vessels that a read gave.
type answer map[uuid.UUID]model.Vessel

var errWrongAnswer = errors.New("a wrong answer")

func (a answer) add(v query.Vessel) error {
	if _, again := a[v.UUID]; again {
		return fmt.Errorf("%w: vessel %s comes twice", errWrongAnswer, v.UUID)
	}
	a[v.UUID] = modelOf(v)
	return nil
}

func collect(vessels iter.Seq2[query.Vessel, error]) (answer, error) {
	got := answer{}
	for v, err := range vessels {
		if err == nil {
			err = got.add(v)
		}
		if err != nil {
			return nil, err
		}
	}
	return got, nil
}

func (r read) run(ctx context.Context, c query.Center) (answer, error) {
	if r.list != nil {
		return collect(r.list(c).All(ctx))
	}
	found, err := c.Search(ctx, *r.search)
	got := answer{}
	for _, v := range found.Vessels {
		err = errors.Join(err, got.add(v))
	}
	if err == nil && found.Total != len(got) {
		err = fmt.Errorf("%w: a total of %d for %d vessels", errWrongAnswer, found.Total, len(got))
	}
	return got, err
}

// get is Q2. It gives the zero vessel for one that is not found.
func get(ctx context.Context, c query.Center, v *vessel) (model.Vessel, error) {
	got, err := c.Get(ctx, v.id)
	if errors.Is(err, query.ErrNotFound) {
		err = nil
	}
	return modelOf(got), err
}

// expectation is what the answer to one read must meet.
type expectation struct {
	read
	center   string // empty for an unrestricted read
	required func(*record) bool
	// mayMissMoved excuses a list that lacks a vessel which moved within it.
	mayMissMoved bool
}

func (e expectation) shows(v model.Vessel) bool {
	return v.UUID != uuid.Nil && (e.center == "" || v.VisibleTo(e.center)) && e.holds(v)
}

// allows reports whether the read could rightly give that for the vessel, or
// leave it out if got is zero.
func (e expectation) allows(v *vessel, got model.Vessel) bool {
	if got.UUID != uuid.Nil {
		return e.shows(got) && v.couldBe(e.required, func(state model.Vessel) bool { return state == got })
	}
	keys := map[string]bool{}
	return v.couldBe(e.required, func(state model.Vessel) bool {
		if !e.shows(state) {
			return true
		}
		if e.mayMissMoved {
			keys[e.key(state)] = true
		}
		return len(keys) > 1
	})
}

func (w *world) checkVessel(who string, e expectation, v *vessel, got model.Vessel) {
	if !e.allows(v, got) {
		w.failf("%s: %s as %q gives %+v for vessel %s; the records that it must reflect give %+v",
			who, e.name, e.center, got, v.id, v.state(v.where(e.required)))
	}
}
