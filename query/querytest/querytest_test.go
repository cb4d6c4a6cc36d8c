package querytest_test

import (
	"errors"
	"testing"
	"time"

	"github.com/google/uuid"
	"go.uber.org/goleak"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/integration/contract"
	"github.com/vesselprojector/vessel-projector/query"
	"github.com/vesselprojector/vessel-projector/query/querytest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestContract(t *testing.T) {
	p := querytest.NewProjector(t, 80_000*time.Second)
	contract.Run(t, p.DB, func(_ *testing.T, batch ...events.Event) []events.Receipt { return p.Publish(batch...) })
}

func TestHiddenVesselsStayHome(t *testing.T) {
	id := uuid.New()
	db := querytest.New(t, events.Event{
		ID: "1", Source: "/test", Subject: id, Time: time.Now(),
		Data: events.Created{Name: "Havmåke", Category: "ferry", CreationCenter: "bergen"},
	})
	if _, err := db.Center("bergen").Get(t.Context(), id); err != nil {
		t.Error(err)
	}
	if _, err := db.Center("oslo").Get(t.Context(), id); !errors.Is(err, query.ErrNotFound) {
		t.Errorf("oslo got %v", err)
	}
}
