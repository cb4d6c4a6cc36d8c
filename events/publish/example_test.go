package publish_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/events/publish"
)

func ExamplePublisher_Publish() {
	ctx := context.Background()
	publisher, err := publish.Open(ctx, publish.Config{Brokers: []string{"localhost:9092"}})
	if err != nil {
		log.Fatal(err)
	}
	defer publisher.Close()

	receipts, err := publisher.Publish(ctx, events.Event{
		ID: uuid.NewString(), Source: "/centers/le-havre", Time: time.Now(),
		Subject: uuid.MustParse("0b5e7c1e-8f4a-4f0e-9d57-3c1f6f0a2b11"),
		Data:    events.VisibilityChanged{Visibility: events.CreationCenterOnly},
	})
	fmt.Println(receipts, err)
}

func ExampleCheck() {
	fmt.Println(publish.Check(events.Event{
		ID: "81", Source: "/centers/le-havre", Subject: uuid.New(), Time: time.Now(),
		Data: events.Created{Name: "Belle Étoile", Category: "cargo"},
	}))
	// Output: creation_center: missing or empty
}
