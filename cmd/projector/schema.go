package main

import (
	"fmt"
	"time"

	"github.com/vesselprojector/vessel-projector/cassandra"
	"github.com/vesselprojector/vessel-projector/projection"
)

type schemaCmd struct {
	Indexing     projection.Indexing `help:"How the keyspace answers Q3: memory, tables or native." default:"memory" placeholder:"MODE"`
	DepartureTTL duration            `name:"departure-ttl" help:"How long departures stay in Q5: up to a year, or 0 for ever." default:"80000s"`
	Replication  int                 `help:"Replicas in each data center. Unlike migrate, this command cannot count the nodes." default:"3"`
	Diagram      bool                `help:"Print a Chebotko diagram, as Mermaid."`
}

func (schemaCmd) Help() string {
	return "It connects to nothing. A keyspace made from its CQL needs no migrate.\n\n" +
		examples("projector schema --replication 3 > vessel.cql", "projector schema --diagram")
}

func (c schemaCmd) Run(a *app) error {
	schema := cassandra.Schema{
		Keyspace:    a.Keyspace,
		Layout:      projection.Layout{Indexing: c.Indexing, DepartureTTL: time.Duration(c.DepartureTTL)},
		Replication: map[string]int{"replication_factor": c.Replication},
	}
	render := schema.CQL
	if c.Diagram {
		render = schema.Diagram
	}
	text, err := render()
	fmt.Fprint(a.out, text)
	return err
}
