package query_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/query"
	"github.com/vesselprojector/vessel-projector/query/querytest"
)

const havre = events.Source("/centers/le-havre")

var (
	belle  = uuid.MustParse("0b5e7c1e-8f4a-4f0e-9d57-3c1f6f0a2b11")
	marie  = uuid.MustParse("1c6f8d2f-9a5b-4a1f-8e68-4d2a7a1b3c22")
	ombre  = uuid.MustParse("2d7a9e3a-ab6c-4b2a-9f79-5e3b8b2c4d33")
	sirene = uuid.MustParse("3e8baf4b-bc7d-4c3b-8a8a-6f4c9c3d5e44")
)

// harbor stands in for Kafka, the projector and [query.Open]. It has three public vessels, and Ombre is hidden.
func harbor() *querytest.Projector {
	p := querytest.NewProjector(new(testing.T), 24*time.Hour)
	p.Publish(
		havre.Create(belle, "Belle Étoile", "cargo", "le-havre", events.AllCenters),
		havre.Create(marie, "Marie Galante", "cargo", "le-havre", events.AllCenters),
		havre.Create(sirene, "Sirène", "cargo", "le-havre", events.AllCenters),
		havre.Create(ombre, "Ombre", "cargo", "le-havre", events.CreationCenterOnly),
	)
	return p
}

// This example is compiled but not run, because it needs Cassandra.
func ExampleOpen() {
	db, err := query.Open(context.Background(), query.Config{Hosts: []string{"localhost:9042"}})
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
}

func ExampleCenter_ByName() {
	db := harbor().DB
	defer db.Close()

	for v, err := range db.Center("oslo").ByName("etoile").All(context.Background()) {
		if err != nil {
			log.Print(err)
			return
		}
		fmt.Println(v.UUID, v.Name)
	}
	// Output: 0b5e7c1e-8f4a-4f0e-9d57-3c1f6f0a2b11 Belle Étoile
}

func ExampleDB_Center() {
	db := harbor().DB
	defer db.Close()

	for _, center := range []string{"le-havre", "oslo"} {
		switch v, err := db.Center(center).Get(context.Background(), ombre); {
		case errors.Is(err, query.ErrNotFound):
			fmt.Println("no such vessel, or hidden from", center)
		case err != nil:
			log.Print(err)
		default:
			fmt.Println(center, "sees", v.Name)
		}
	}
	// Output:
	// le-havre sees Ombre
	// no such vessel, or hidden from oslo
}

func ExampleList_Page() {
	db := harbor().DB
	defer db.Close()

	cargo := db.Center("oslo").ByCategory("cargo")
	for cursor := ""; ; {
		page, err := cargo.Page(context.Background(), 2, cursor)
		if err != nil {
			log.Print(err)
			return
		}
		fmt.Println("a page of", len(page.Vessels))
		if cursor = page.Next; cursor == "" {
			return
		}
	}
	// Output:
	// a page of 2
	// a page of 1
}

func ExampleDepartures() {
	p := harbor()
	defer p.DB.Close()
	p.Publish(
		havre.Depart(sirene, "FRLEH", time.Now().Add(-9*time.Hour)),
		havre.Depart(belle, "FRLEH", time.Now().Add(-2*time.Hour)),
		havre.Depart(marie, "FRLEH", time.Now().Add(-time.Hour)),
	)

	for v, err := range p.DB.Center("oslo").Departures("FRLEH").Within(6 * time.Hour).All(context.Background()) {
		if err != nil {
			log.Print(err)
			return
		}
		fmt.Println(v.Name)
	}
	// Output:
	// Marie Galante
	// Belle Étoile
}

func ExampleSearch() {
	db := harbor().DB
	defer db.Close()

	// A prefix, another order of words and a typo are all forgiven.
	found, err := db.Center("oslo").Search(context.Background(), query.Search{Text: "MV galnate marie"})
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(found.Total, found.Vessels[0].Name)
	// Output: 1 Marie Galante
}

func ExampleDB_Cached() {
	ctx, p := context.Background(), harbor()
	defer p.DB.Close()
	oslo := p.DB.Cached(time.Minute).Center("oslo")

	v, err := oslo.Get(ctx, belle)
	fmt.Println(v.Name, err)

	// A cached read may be a minute old, but it shows at once what this DB has waited for.
	if err := p.DB.WaitFor(ctx, p.Publish(havre.Hide(belle))...); err != nil {
		log.Print(err)
		return
	}
	_, err = oslo.Get(ctx, belle)
	fmt.Println(errors.Is(err, query.ErrNotFound))
	// Output:
	// Belle Étoile <nil>
	// true
}

func ExampleDB_WaitFor() {
	p := harbor()
	defer p.DB.Close()
	receipts := p.Publish(havre.Reveal(ombre))

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if err := p.DB.WaitFor(ctx, receipts...); err != nil {
		log.Print(err)
		return
	}
	v, err := p.DB.Center("oslo").Get(ctx, ombre)
	fmt.Println(v.Name, err)
	// Output: Ombre <nil>
}

func ExampleDB_Confirm() {
	p := harbor()
	defer p.DB.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	hide := havre.Hide(belle)
	fmt.Println(p.DB.Confirm(ctx, hide, p.Publish(hide)[0]))

	// This reveal is dated before the hide, so it loses.
	reveal := havre.Reveal(belle)
	reveal.Time = hide.Time.Add(-time.Hour)
	err := p.DB.Confirm(ctx, reveal, p.Publish(reveal)[0])
	fmt.Println(errors.Is(err, query.ErrOverruled))
	// Output:
	// <nil>
	// true
}
