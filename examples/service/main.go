// Command service shows packages query and register. It finds one of a center's own vessels, and hides it.
// With the settings that "projector dev" prints:
//
//	go run ./examples/service le-havre 'belle etoile'
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/vesselprojector/vessel-projector/events/publish"
	"github.com/vesselprojector/vessel-projector/query"
	"github.com/vesselprojector/vessel-projector/register"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(args []string) error {
	hosts, brokers := os.Getenv("PROJECTOR_CASSANDRA"), os.Getenv("PROJECTOR_BROKERS")
	if len(args) != 2 || hosts == "" || brokers == "" {
		return errors.New("give a center and a name, and set PROJECTOR_CASSANDRA and PROJECTOR_BROKERS")
	}
	center, name := args[0], args[1]
	// A change waits for as long as no projector runs.
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	db, err := query.Open(ctx, query.Config{Hosts: strings.Split(hosts, ","), Keyspace: os.Getenv("PROJECTOR_KEYSPACE")})
	if err != nil {
		return err
	}
	defer db.Close()
	changes, err := register.Open(ctx, db, register.Config{
		Source: "/centers/" + center, Kafka: publish.Config{Brokers: strings.Split(brokers, ",")},
	})
	if err != nil {
		return err
	}
	defer changes.Close()

	v, err := hideOwn(ctx, db, changes, center, name)
	if err != nil {
		return err
	}
	fmt.Printf("%s (%s) now shows only to %s\n", v.Name, v.UUID, v.CreationCenter)
	return nil
}

// hideOwn hides the center's one vessel that has the name. A Register may change any center's vessels, so the
// service must check whose a vessel is.
func hideOwn(ctx context.Context, db *query.DB, changes *register.Register, center, name string) (query.Vessel, error) {
	found, err := db.Center(center).Search(ctx, query.Search{Text: name, CreationCenter: center})
	if err != nil {
		return query.Vessel{}, err
	}
	// A near miss may well be another vessel.
	if found.Total != 1 || len(found.Matches) == 0 || found.Matches[0] != query.MatchName {
		return query.Vessel{}, fmt.Errorf("%q is not the name of exactly one vessel of %s", name, center)
	}
	return changes.Hide(ctx, found.Vessels[0].UUID)
}
