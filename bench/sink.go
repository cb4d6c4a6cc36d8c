package main

import (
	"context"
	"encoding/json"

	"github.com/gocql/gocql"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/vesselprojector/vessel-projector/integration/harness"
)

// sinkCommand, as the first argument, makes this program the peer. As a
// process of its own, it is timed and weighed like the projector.
const sinkCommand = "blind-sink"

// sink sends a blind batch for each record, until ctx ends.
func sink(ctx context.Context, brokers, cassandra, topic, keyspace string) error {
	servers, err := harness.Borrow(brokers, cassandra)
	if err != nil {
		return err
	}
	defer servers.Close()
	session, err := servers.Connect()
	if err != nil {
		return err
	}
	session.SetConsistency(gocql.LocalQuorum)
	client, err := kgo.NewClient(kgo.SeedBrokers(servers.Brokers...), kgo.ConsumeTopics(topic), kgo.ConsumerGroup(topic))
	if err != nil {
		return err
	}
	defer client.Close()

	docked, departed := newRowWriter(session, keyspace, false), newRowWriter(session, keyspace, true)
	records := make(chan []byte)
	group, ctx := errgroup.WithContext(ctx)
	for range inFlight {
		group.Go(func() error {
			for value := range records {
				var row peerRow
				if err := json.Unmarshal(value, &row); err != nil {
					return err
				}
				write := docked
				if row.Port != "" {
					write = departed
				}
				if err := write(row); err != nil {
					return err
				}
			}
			return nil
		})
	}
	group.Go(func() error {
		defer close(records)
		for {
			fetches := client.PollFetches(ctx)
			if ctx.Err() != nil {
				return nil
			}
			if err := fetches.Err(); err != nil {
				return err
			}
			for record := range fetches.RecordsAll() {
				select {
				case records <- record.Value:
				case <-ctx.Done():
					return nil
				}
			}
		}
	})
	return group.Wait()
}

// newRowWriter takes no context, so that batches in flight land at a shutdown.
func newRowWriter(session *gocql.Session, keyspace string, departed bool) func(peerRow) error {
	statement, fields := blindBatch(keyspace, departed)
	return func(r peerRow) error {
		values := object{
			"stamp": r.Stamp, "scope": r.Scope, "uuid": gocql.UUID(r.ID), "name": r.Name,
			"category": r.Category, "visibility": r.Visibility, "creation_center": r.Center,
			"last_departure_port": r.Port, "last_departure_time": r.DepartedAt, "attributes": r.Attributes,
		}
		return session.Query(statement, each(fields, func(field string) any { return values[field] })...).Exec()
	}
}
