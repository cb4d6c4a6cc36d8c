package main

import (
	"context"
	"errors"

	"github.com/vesselprojector/vessel-projector/internal/operate/lifecycle"
)

type createTopicCmd struct {
	Partitions  int  `help:"Partitions: the most projectors that can share the topic." default:"12"`
	Replication int  `help:"Replicas of each partition. By default min(3, brokers)." placeholder:"N"`
	Adopt       bool `help:"Give a topic that exists the settings of a new one. Its partitions, replicas and records stay, as does a stricter min.insync.replicas."`
}

func (createTopicCmd) Help() string {
	return "The topic keeps all its history, and the broker dates its records. " +
		"One that exists is only checked, unless you adopt it.\n\n" +
		examples("projector create-topic --partitions 24", "projector create-topic --adopt")
}

func (c createTopicCmd) Run(ctx context.Context, a *app) error {
	if c.Partitions < 1 || c.Partitions > 10_000 || c.Replication < 0 {
		return errors.New("--partitions must be from 1 to 10000, and --replication at least 1")
	}
	client, err := a.namedTopic(ctx)
	if err != nil {
		return err
	}
	done, err := lifecycle.CreateTopic(ctx, client, c.Partitions, c.Replication, c.Adopt)
	if done.Adopted && done.Compacted {
		a.say("warning: the topic was compacted; have the centers publish again what that has removed.")
	}
	if err != nil {
		return err
	}
	outcome := "already there, and left as it is"
	if done.Created {
		outcome = "created"
	} else if done.Adopted {
		outcome = "adopted"
	}
	a.out.result(field{"topic", a.Topic}, field{"partitions", done.Partitions}, field{"replication", done.Replicas},
		field{"outcome", outcome})
	return nil
}
