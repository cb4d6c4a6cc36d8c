package main

import (
	"context"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/gocql/gocql"
	"github.com/twmb/franz-go/pkg/kgo"
)

// requireLoopback keeps the load, and the dropping of keyspaces, off any real cluster.
func requireLoopback(addresses string) error {
	for address := range strings.SplitSeq(addresses, ",") {
		host, _, err := net.SplitHostPort(address)
		if err != nil {
			return err
		}
		if host != "localhost" && !net.ParseIP(host).IsLoopback() {
			return fmt.Errorf("%s is not a loopback address; the benchmark loads only servers on this machine", address)
		}
	}
	return nil
}

func connectCassandra(addresses string) (*gocql.Session, error) {
	cluster := gocql.NewCluster(strings.Split(addresses, ",")...)
	cluster.ProtoVersion = 4
	cluster.Consistency = gocql.LocalQuorum
	cluster.Timeout = time.Minute
	cluster.WriteCoalesceWaitTime = 0 // it would add its wait to every bare read
	session, err := cluster.CreateSession()
	if err != nil {
		return nil, fmt.Errorf("connecting to Cassandra at %s: %w", addresses, err)
	}
	return session, nil
}

func connectKafka(ctx context.Context, brokers string) (*kgo.Client, error) {
	client, err := kgo.NewClient(
		kgo.SeedBrokers(strings.Split(brokers, ",")...),
		kgo.ProducerLinger(0),
		// Uncompressed, as Kafka's own producer sends by default.
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.MetadataMinAge(100*time.Millisecond), // topics are used as soon as they are made
		kgo.RecordDeliveryTimeout(time.Minute),
	)
	if err != nil {
		return nil, err
	}
	if err := client.Ping(ctx); err != nil {
		client.Close()
		return nil, fmt.Errorf("connecting to Kafka at %s: %w", brokers, err)
	}
	return client, nil
}
