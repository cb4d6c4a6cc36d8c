package query_test

import (
	"errors"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/query"
	"github.com/vesselprojector/vessel-projector/query/querytest"
)

func TestConfirmTellsADeletionFromAMistypedOne(t *testing.T) {
	p := querytest.NewProjector(t, 0)
	known := uuid.New()
	p.Publish(events.Event{
		ID: "1", Source: "test", Subject: known, Time: time.Now().Add(-time.Hour),
		Data: events.Created{Name: "Ada", Category: "tug", CreationCenter: "oslo"},
	})
	for id, want := range map[uuid.UUID]error{known: nil, uuid.New(): query.ErrNotFound} {
		e := events.Event{ID: "2", Source: "test", Subject: id, Time: time.Now(), Data: events.Deleted{}}
		if err := p.DB.Confirm(t.Context(), e, p.Publish(e)[0]); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}
