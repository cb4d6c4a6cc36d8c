package query_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/query"
)

// These stand for what a service has at hand.
var (
	db      *query.DB
	id      uuid.UUID
	receipt events.Receipt
)

func ExampleOpen() {
	ctx := context.Background()
	db, err := query.Open(ctx, query.Config{Hosts: []string{"localhost:9042"}})
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	for v, err := range db.Center("oslo").ByName("maersk").All(ctx) {
		if err != nil {
			log.Print(err)
			return
		}
		fmt.Println(v.UUID, v.Name)
	}
}

func ExampleDB_Center() {
	switch v, err := db.Center("oslo").Get(context.Background(), id); {
	case errors.Is(err, query.ErrNotFound):
		fmt.Println("no such vessel, or hidden from oslo")
	case err != nil:
		log.Print(err)
	default:
		fmt.Println(v.Name)
	}
}

func ExampleList_Page() {
	cargo := db.Center("oslo").ByCategory("cargo")
	for cursor := ""; ; {
		page, err := cargo.Page(context.Background(), 50, cursor)
		if err != nil {
			log.Print(err)
			return
		}
		fmt.Println(len(page.Vessels))
		if cursor = page.Next; cursor == "" {
			return
		}
	}
}

func ExampleDepartures() {
	for v, err := range db.Center("oslo").Departures("FRLEH").Within(6 * time.Hour).All(context.Background()) {
		if err != nil {
			log.Print(err)
			return
		}
		fmt.Println(v.LastDepartureTime, v.Name)
	}
}

func ExampleDB_WaitFor() {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if err := db.WaitFor(ctx, receipt); err != nil {
		log.Print(err)
		return
	}
	fmt.Println(db.Unrestricted().Get(ctx, id))
}
