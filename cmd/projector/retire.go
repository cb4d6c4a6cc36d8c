package main

import (
	"context"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/operate/lifecycle"
)

type retireCmd struct {
	Target string `arg:"" name:"keyspace" env:"-" help:"The keyspace to empty."`
	Force  bool   `env:"-" help:"Do not compare it with the keyspace that its readers use. Events that only this one has are then lost."`
}

func (retireCmd) Help() string {
	return "It refuses a keyspace that has readers, a live projector, or events that its successor lacks. " +
		"It waits up to 20 s to be sure. " +
		"The keyspace's metadata stays, as readers follow its pointer.\n\n" + examples("projector retire vessel")
}

func (c retireCmd) Run(ctx context.Context, a *app) error {
	a.CassandraTimeout = max(a.CassandraTimeout, time.Minute) // a truncation waits for every node
	cluster, err := a.cluster()
	if err != nil {
		return err
	}
	k, err := cluster.Open(ctx, c.Target)
	if err != nil {
		return err
	}
	if err := lifecycle.Retire(ctx, cluster, k, c.Force); err != nil {
		return err
	}
	a.out.result(field{"keyspace", k.Name}, field{"readers_keyspace", k.Readers}, field{"outcome", "emptied"})
	return nil
}
