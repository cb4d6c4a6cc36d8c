package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/operate/lifecycle"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

type switchCmd struct {
	Target  string        `arg:"" name:"keyspace" help:"Where readers go. To switch back, give --keyspace itself."`
	Timeout time.Duration `help:"Give up, and switch nothing, if the target has not caught up by then." default:"10m"`
	Force   bool          `env:"-" help:"Do not compare the keyspaces. Hidden or deleted vessels may then show again, and others go missing."`
}

func (switchCmd) Help() string {
	return "The target needs a live run. " +
		"It ends once every reader of the old tables has followed, whichever keyspace it names.\n\n" +
		examples("projector switch vessel_2 --keyspace vessel", "projector switch vessel --keyspace vessel")
}

func (c switchCmd) Run(ctx context.Context, a *app) error {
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
	a.adoptTopic(target)
	client, err := a.kafka()
	if err != nil {
		return err
	}
	// The switch itself reports old tables that cannot be opened.
	if old, err := store.Follow(ctx, home, cluster.Open); err == nil {
		a.warnReaders(old, target)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, c.Timeout, fmt.Errorf("gave up after --timeout %s", c.Timeout))
	defer cancel()
	other := a.connection
	other.clusterClient, other.kafkaClient = nil, nil
	defer other.close()
	moved, err := lifecycle.Switch(ctx, cluster, home, target, client, lifecycle.SwitchOptions{
		Force: c.Force, Progress: a.bar.update,
		OtherTopic: func(name string) (topic.Log, error) {
			other.Topic = name
			return other.kafka()
		},
	})
	if err != nil {
		return err
	}
	if len(moved) > 1 {
		a.say("Moved the readers of keyspaces %s.", strings.Join(moved, ", "))
	}
	a.out.result(field{"keyspace", home.Name}, field{"readers_keyspace", target.Name})
	return nil
}

// warnReaders says what the readers of old would lose in next.
func (a *app) warnReaders(old, next *store.Keyspace) {
	if ttl := next.DepartureTTL; ttl != 0 && (old.DepartureTTL == 0 || ttl < old.DepartureTTL) {
		a.say("warning: keyspace %q keeps departures for less time than %q, so reads further back than %s will fail.",
			next.Name, old.Name, ttl)
	}
}
