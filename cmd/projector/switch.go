package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/lifecycle"
)

type switchCmd struct {
	Target  string        `arg:"" name:"keyspace" help:"Where readers go. To switch back, give --keyspace itself."`
	Timeout time.Duration `help:"Give up, and switch nothing, if the target has not caught up by then." default:"10m"`
	Force   bool          `env:"-" help:"Switch although vessels that are hidden or deleted now would show again."`
}

func (switchCmd) Help() string {
	return "The target needs a live run. Every reader of the old tables follows within seconds, whichever keyspace it names.\n\n" +
		examples("projector switch vessel_2 --keyspace vessel", "projector switch vessel --keyspace vessel")
}

func (c switchCmd) Run(ctx context.Context, a *app) error {
	client, err := a.kafka()
	if err != nil {
		return err
	}
	cluster, err := a.cluster()
	if err != nil {
		return err
	}
	home, err := cluster.Open(ctx, a.Keyspace)
	if err != nil {
		return err
	}
	target, err := cluster.Open(ctx, c.Target)
	if err != nil {
		return err
	}
	old, err := home.Follow(ctx, cluster)
	if err != nil {
		old = home // a switch is the way out of a pointer to nothing
	}
	if ttl := target.DepartureTTL; ttl != 0 && (old.DepartureTTL == 0 || ttl < old.DepartureTTL) {
		a.say("warning: keyspace %q keeps departures for less time than %q, so reads further back than %s will fail.", target.Name, old.Name, ttl)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, c.Timeout, fmt.Errorf("gave up after --timeout %s", c.Timeout))
	defer cancel()
	bar := a.progress()
	moved, err := lifecycle.Switch(ctx, cluster, home, target, client, lifecycle.SwitchOptions{
		Force: c.Force, Progress: func(done, total int64) { bar.update("waiting for "+target.Name, done, total) },
		Unchecked: func(cause error) {
			a.say("warning: the old tables' hides cannot be compared with the new ones': %v", cause)
		},
	})
	bar.clear()
	if err != nil {
		return err
	}
	if len(moved) > 1 {
		a.say("Moved the readers of keyspaces %s.", strings.Join(moved, ", "))
	}
	a.out.record(field{"keyspace", home.Name}, field{"readers_keyspace", target.Name})
	return nil
}
