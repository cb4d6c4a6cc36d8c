// Publishes one vessel: go run ./examples/go BROKERS
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/events/publish"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("give the brokers, such as 127.0.0.1:9092")
	}
	if err := run(context.Background(), strings.Split(os.Args[1], ",")); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, brokers []string) error {
	publisher, err := publish.Open(ctx, publish.Config{Brokers: brokers})
	if err != nil {
		return err
	}
	defer publisher.Close()

	receipts, err := publisher.Publish(ctx, events.Event{
		ID:      uuid.NewString(),
		Source:  "/centers/le-havre",
		Subject: uuid.MustParse("0b5e7c1e-8f4a-4f0e-9d57-3c1f6f0a2b11"),
		Time:    time.Now(),
		Data: events.Created{
			Name:           "Belle Étoile",
			Category:       "cargo",
			CreationCenter: "le-havre",
			Visibility:     events.AllCenters,
		},
	})
	if err != nil {
		return err
	}
	fmt.Println(receipts[0])
	return nil
}
