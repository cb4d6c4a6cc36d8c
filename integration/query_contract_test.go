package integration_test

import (
	"context"
	"testing"
	"time"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/events/publish"
	"github.com/vesselprojector/vessel-projector/integration/contract"
	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/query"
)

func TestQueryContract(t *testing.T) {
	t.Parallel()
	for name, tables := range map[string]bool{"memory": false, "tables": true} {
		t.Run(name, func(t *testing.T) {
			s := harness.New(t)
			s.Layout.Tables = tables
			db, err := query.Open(t.Context(), query.Config{Hosts: s.Hosts, Keyspace: s.Create(3).Keyspace})
			runContract(t, s, db, err)
		})
	}
	t.Run("native", func(t *testing.T) {
		s := harness.New(t)
		s.Layout.Native = true
		db, err := query.New(t.Context(), s.Create(3).Session(), s.Keyspace)
		runContract(t, s, db, err)
	})
}

func runContract(t *testing.T, s *harness.Site, db *query.DB, err error) {
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	publisher := openPublisher(t, s)
	s.Project()
	contract.Run(t, db, func(t *testing.T, batch ...events.Event) []events.Receipt {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		receipts, err := publisher.Publish(ctx, batch...)
		if err != nil {
			t.Fatal(err)
		}
		return receipts
	})
	s.OK("verify")
}

func openPublisher(t *testing.T, s *harness.Site) *publish.Publisher {
	t.Helper()
	publisher, err := publish.Open(t.Context(), publish.Config{Brokers: s.Brokers, Topic: s.Topic.Name})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(publisher.Close)
	return publisher
}
