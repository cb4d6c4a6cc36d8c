package querytest_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/query"
	"github.com/vesselprojector/vessel-projector/query/querytest"
)

func ferry() events.Event {
	return events.Event{
		ID: "1", Source: "/test", Subject: uuid.New(), Time: time.Now(),
		Data: events.Created{Name: "Havmåke", Category: "ferry", CreationCenter: "bergen"},
	}
}

func TestFailReachesEveryRead(t *testing.T) {
	p, e, ctx := querytest.NewProjector(t, 0), ferry(), t.Context()
	receipt, bergen := p.Publish(e)[0], p.DB.Center("bergen")
	for _, want := range []error{nil, errors.New("away"), nil} {
		p.Fail(want)
		_, get := bergen.Get(ctx, e.Subject)
		_, search := bergen.ByName("hav").Page(ctx, 1, "")
		_, staleness := p.DB.Staleness(ctx)
		for i, err := range []error{get, search, staleness, p.DB.Confirm(ctx, e, receipt)} {
			if !errors.Is(err, want) {
				t.Errorf("read %d gave %v, want %v", i, err, want)
			}
		}
	}
}

func TestPauseHoldsEventsBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, e := querytest.NewProjector(t, 0), ferry()
		p.Pause()
		receipt := p.Publish(e)[0]
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := p.DB.WaitFor(ctx, receipt); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("WaitFor gave %v", err)
		}
		if _, err := p.DB.Unrestricted().Get(t.Context(), e.Subject); !errors.Is(err, query.ErrNotFound) {
			t.Errorf("Get gave %v", err)
		}
		if age, err := p.DB.Staleness(t.Context()); age != time.Minute {
			t.Errorf("staleness is %s (%v)", age, err)
		}
		p.Resume()
		age, err := p.DB.Staleness(t.Context())
		if err := errors.Join(err, p.DB.Confirm(t.Context(), e, receipt)); err != nil || age != 0 {
			t.Errorf("resumed, staleness is %s (%v)", age, err)
		}
	})
}

func TestRefuseMakesOneDeadLetter(t *testing.T) {
	p, first, second := querytest.NewProjector(t, 0), ferry(), ferry()
	p.Refuse("name: not today")
	receipts := p.Publish(first, second)
	if err := p.DB.WaitFor(t.Context(), receipts[0]); !errors.Is(err, query.ErrDeadLetter) || !strings.Contains(err.Error(), "not today") {
		t.Errorf("WaitFor gave %v", err)
	}
	if _, err := p.DB.Unrestricted().Get(t.Context(), first.Subject); !errors.Is(err, query.ErrNotFound) {
		t.Errorf("Get gave %v", err)
	}
	if err := p.DB.Confirm(t.Context(), second, receipts[1]); err != nil {
		t.Error(err)
	}
}

func TestAnInvalidEventStopsItsBatch(t *testing.T) {
	p, good, bad := querytest.NewProjector(t, 0), ferry(), ferry()
	bad.Time = bad.Time.Add(time.Hour)
	_, err := p.Publisher().Publish(t.Context(), good, bad)
	if field, ok := errors.AsType[*events.FieldError](err); !ok || field.Field != "time" {
		t.Errorf("Publish gave %v", err)
	}
	if _, err := p.DB.Unrestricted().Get(t.Context(), good.Subject); !errors.Is(err, query.ErrNotFound) {
		t.Errorf("Get gave %v", err)
	}
}
