package watch_test

import (
	"context"
	"fmt"
	"log"
	"sync"
	"testing"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/query/querytest"
	"github.com/vesselprojector/vessel-projector/watch"
)

func ExampleChanges() {
	// The projector stands in for Kafka and Cassandra. A service gets its DB from query.Open.
	p := querytest.NewProjector(new(testing.T), 0)
	defer p.DB.Close()
	havre, belle := events.Source("/centers/le-havre"), uuid.MustParse("0b5e7c1e-8f4a-4f0e-9d57-3c1f6f0a2b11")

	// A watch with no token starts where the tables are, so the vessel is created once the watch has started.
	create := sync.OnceFunc(func() { p.Publish(havre.Create(belle, "Belle", "cargo", "le-havre", events.AllCenters)) })
	config := watch.Config{Center: "oslo", OnState: func(watch.State) { create() }}

	for change, err := range watch.Changes(context.Background(), p.DB, config) {
		if err != nil {
			log.Print(err)
			return
		}
		if change.Gone {
			fmt.Println("drop", change.UUID)
			return
		}
		fmt.Println("show", change.Vessel.Name)
		p.Publish(havre.Hide(belle))
	}
	// Output:
	// show Belle
	// drop 0b5e7c1e-8f4a-4f0e-9d57-3c1f6f0a2b11
}
