package main

import (
	"context"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/lifecycle"
)

type retireCmd struct {
	Target string `arg:"" name:"keyspace" env:"-" help:"The keyspace to empty."`
}

func (retireCmd) Help() string {
	return "It refuses a keyspace that has readers or a live projector, and first waits up to 15 s to be sure of that. " +
		"The keyspace's record stays, as readers follow its pointer.\n\n" + examples("projector retire vessel")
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
	if err := lifecycle.Retire(ctx, cluster, k); err != nil {
		return err
	}
	a.out.record(field{"keyspace", k.Name}, field{"readers_keyspace", k.Readers}, field{"outcome", "emptied"})
	return nil
}
