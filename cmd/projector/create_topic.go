package main

import (
	"context"
	"errors"

	"github.com/vesselprojector/vessel-projector/internal/write/pipeline"
)

type createTopicCmd struct {
	Partitions  int  `help:"Partitions: the most projectors that can share the topic." default:"12"`
	Replication int  `help:"Replicas of each partition. By default min(3, brokers)." placeholder:"N"`
	Adopt       bool `help:"Give a topic that exists the settings of a new one. Its partitions, replicas and records stay, as does a stricter min.insync.replicas."`
}

func (createTopicCmd) Help() string {
	return "The topic keeps all its history, and the broker dates its records. One that exists is only checked, unless you adopt it.\n\n" +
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
	created, err := client.Create(ctx, c.Partitions, c.Replication)
	if err != nil {
		return err
	}
	outcome := "created"
	if !created {
		outcome = "already there, and left as it is"
		bounds, err := client.Bounds(ctx)
		if err != nil {
			return err
		}
		c.Partitions = len(bounds)
	}
	settings, err := client.Settings(ctx)
	if err != nil {
		return err
	}
	if !created && c.Adopt {
		outcome = "adopted"
		if settings.Compacted {
			a.say("warning: the topic was compacted; have the centers publish again what that has removed.")
		}
		err = client.Adopt(ctx)
	} else {
		err = pipeline.CheckSettings(a.Topic, settings, false)
	}
	if err != nil {
		return err
	}
	a.out.result(field{"topic", a.Topic}, field{"partitions", c.Partitions}, field{"replication", settings.Replicas}, field{"outcome", outcome})
	return nil
}
