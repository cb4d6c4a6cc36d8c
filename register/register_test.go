package register

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/edit"
	"github.com/vesselprojector/vessel-projector/query"
	"github.com/vesselprojector/vessel-projector/query/querytest"
)

const upstream = events.Source("/upstream")

var ada = uuid.UUID{0xad, 15: 0xa}

func open(t *testing.T) (*querytest.Projector, *Register) {
	t.Helper()
	p := querytest.NewProjector(t, 0)
	p.Publish(upstream.Create(ada, "Ada", "tug", "oslo", events.AllCenters).At(time.Now().Add(-time.Hour)))
	r, err := Open(t.Context(), p.DB, Config{Source: "/portal"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return p, r
}

// crossed lets other events into the topic after a change is planned: before it is published, or just after.
type crossed struct {
	edit.Publisher
	rival events.Event
	first bool
}

func (c crossed) Publish(ctx context.Context, batch ...events.Event) ([]events.Receipt, error) {
	if c.first {
		receipts, err := c.Publisher.Publish(ctx, c.rival, batch[0])
		return receipts[1:], err
	}
	receipts, err := c.Publisher.Publish(ctx, batch[0], c.rival)
	return receipts[:1], err
}

func TestARenameThatCrossesADeletionNeverBringsTheShipBack(t *testing.T) {
	for _, ago := range []time.Duration{0, 59 * time.Minute} {
		for _, first := range []bool{true, false} {
			p, r := open(t)
			r.editor.Publisher = crossed{r.editor.Publisher, upstream.Delete(ada).At(time.Now().Add(-ago)), first}
			v, err := r.Rename(t.Context(), ada, "Bo")
			_, shown := p.DB.Center("oslo").Get(t.Context(), ada)
			if !errors.Is(err, query.ErrNotFound) || v != (query.Vessel{}) || !errors.Is(shown, query.ErrNotFound) {
				t.Errorf("a deletion %s old, first %v: got %+v, %v; a read gives %v", ago, first, v, err, shown)
			}
		}
	}
}

func TestARenameThatCrossesAHideLeavesTheShipHidden(t *testing.T) {
	_, r := open(t)
	r.editor.Publisher = crossed{r.editor.Publisher, upstream.Hide(ada), true}
	if v, err := r.Rename(t.Context(), ada, "Bo"); err != nil || v.Name != "Bo" || v.VisibleTo("bergen") {
		t.Errorf("got %+v, %v", v, err)
	}
}

func TestAChangeCountsWhatIsNotProjectedYetAndWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(26 * 365 * 24 * time.Hour) // its clock starts in 2000
		p, r := open(t)
		p.Pause()
		p.Publish(upstream.Reveal(ada).At(time.Now().Add(4 * time.Minute)))
		time.AfterFunc(time.Minute, p.Resume)
		began := time.Now()
		if v, err := r.Hide(t.Context(), ada); err != nil || v.VisibleTo("bergen") || time.Since(began) < time.Minute {
			t.Errorf("got %+v, %v, after %s", v, err, time.Since(began))
		}
	})
}

func TestTheErrorsAreThoseOfQuery(t *testing.T) {
	ctx, many := t.Context(), map[string]string{}
	for i := range events.MaxAttributes + 1 {
		many[fmt.Sprint("k", i)] = "v"
	}
	type call = func(*querytest.Projector, *Register) (query.Vessel, error)
	set := func(f Fields) call {
		return func(_ *querytest.Projector, r *Register) (query.Vessel, error) { return r.Set(ctx, ada, f) }
	}
	away := errors.New("Cassandra is away")
	for name, c := range map[string]struct {
		want error
		call call
	}{
		"nothing to set":      {query.ErrInvalid, set(Fields{})},
		"no center":           {query.ErrInvalid, set(Fields{CreationCenter: "_ALL"})},
		"too many attributes": {query.ErrInvalid, set(Fields{Attributes: many})},
		"a blank name": {query.ErrInvalid, func(_ *querytest.Projector, r *Register) (query.Vessel, error) {
			return r.Rename(ctx, ada, " ")
		}},
		"an unknown vessel": {query.ErrNotFound, func(_ *querytest.Projector, r *Register) (query.Vessel, error) {
			return r.Delete(ctx, uuid.New())
		}},
		"a later reveal": {query.ErrOverruled, func(_ *querytest.Projector, r *Register) (query.Vessel, error) {
			r.editor.Publisher = crossed{r.editor.Publisher, upstream.Reveal(ada).At(time.Now().Add(time.Minute)), true}
			return r.Hide(ctx, ada)
		}},
		"a refused event": {query.ErrDeadLetter, func(p *querytest.Projector, r *Register) (query.Vessel, error) {
			p.Refuse("no")
			return r.Reveal(ctx, ada)
		}},
		"an outage": {away, func(p *querytest.Projector, r *Register) (query.Vessel, error) {
			p.Fail(away)
			return r.Hide(ctx, ada)
		}},
	} {
		if _, err := c.call(open(t)); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
	if _, err := Open(ctx, querytest.New(t), Config{}); !errors.Is(err, query.ErrInvalid) {
		t.Errorf("no source: got %v", err)
	}
}

func TestAConfigPrintsNoPassword(t *testing.T) {
	config := Config{SchemaRegistry: SchemaRegistry{URL: "https://kari:secret@localhost", Password: "secret"}}
	if text := fmt.Sprintf("%v %+v %#v", config, config, config); strings.Contains(text, "secret") {
		t.Error(text)
	}
}
