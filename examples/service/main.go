// Command service is one center's portal, on packages query, publish and watch.
// Its page, at http://localhost:8080, has a search box and a live departures board.
// With the settings that "projector dev" prints:
//
//	CENTER=oslo go run ./examples/service
//	curl 'localhost:8080/vessels?q=essen+mearsk'
//	curl -N localhost:8080/departures/NOOSL
//	curl localhost:8080/vessels/UUID
//	curl -X PUT -d '{"visibility":"creation_center_only"}' localhost:8080/vessels/UUID/visibility
//
// It has no login: whoever reaches it acts as the center.
package main

import (
	"cmp"
	"context"
	"errors"
	"log"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/vesselprojector/vessel-projector/events/publish"
	"github.com/vesselprojector/vessel-projector/query"
)

func main() { log.Fatal(run(context.Background())) }

func run(ctx context.Context) error {
	center, hosts, brokers := os.Getenv("CENTER"), os.Getenv("PROJECTOR_CASSANDRA"), os.Getenv("PROJECTOR_BROKERS")
	if center == "" || hosts == "" || brokers == "" {
		return errors.New("set CENTER, PROJECTOR_CASSANDRA and PROJECTOR_BROKERS")
	}
	db, err := query.Open(ctx, query.Config{Hosts: strings.Split(hosts, ","), Keyspace: os.Getenv("PROJECTOR_KEYSPACE")})
	if err != nil {
		return err
	}
	defer db.Close()
	kafka := publish.Config{Brokers: strings.Split(brokers, ","), Topic: os.Getenv("PROJECTOR_TOPIC")}
	publisher, err := publish.Open(ctx, kafka)
	if err != nil {
		return err
	}
	defer publisher.Close()

	s := &service{center: center, db: db, publisher: publisher}
	address := cmp.Or(os.Getenv("LISTEN"), "localhost:8080")
	log.Print("serving on ", address)
	return (&http.Server{Addr: address, Handler: s.routes(), ReadTimeout: 10 * time.Second}).ListenAndServe()
}
