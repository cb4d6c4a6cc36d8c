package main

import (
	"errors"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/query"
	"github.com/vesselprojector/vessel-projector/query/querytest"
	"github.com/vesselprojector/vessel-projector/register"
)

func TestACenterHidesOnlyItsOwnVessel(t *testing.T) {
	ctx, id := t.Context(), uuid.New()
	db := querytest.New(t, events.Event{
		ID: "1", Source: "/test", Subject: id, Time: time.Now().Add(-time.Hour),
		Data: events.Created{Name: "Belle Étoile", Category: "cargo", CreationCenter: "brest", Visibility: events.AllCenters},
	})
	changes, err := register.Open(ctx, db, register.Config{Source: "/test"})
	if err != nil {
		t.Fatal(err)
	}
	defer changes.Close()

	for center, name := range map[string]string{"oslo": "belle etoile", "brest": "belle etiole"} {
		if _, err := hideOwn(ctx, db, changes, center, name); err == nil {
			t.Errorf("%s hid it as %q", center, name)
		}
	}
	if _, err := hideOwn(ctx, db, changes, "brest", "belle etoile"); err != nil {
		t.Fatal(err)
	}
	if _, err := db.Center("oslo").Get(ctx, id); !errors.Is(err, query.ErrNotFound) {
		t.Error("oslo gets", err)
	}
}
