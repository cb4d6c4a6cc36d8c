package main

import (
	"context"
	"log"
	"strings"

	"github.com/vesselprojector/vessel-projector/internal/local"
)

// startServers starts Kafka and Cassandra, and notes their addresses.
func (b *bench) startServers(ctx context.Context) (stop func(), err error) {
	servers, err := local.Start(ctx, local.Options{Nodes: b.nodes, Heap: "2g", Native: true, Say: func(s string) { log.Print(s) }})
	if err != nil {
		return nil, err
	}
	b.ownServers = true
	b.brokers, b.cassandra = strings.Join(servers.Brokers(), ","), strings.Join(servers.Hosts(), ",")
	return servers.Stop, nil
}
