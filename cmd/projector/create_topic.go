package main

import (
	"context"
	"errors"
)

type createTopicCmd struct {
	Partitions  int `help:"Partitions: the most projectors that can share the topic." default:"12"`
	Replication int `help:"Replicas of each partition. By default min(3, brokers)." placeholder:"N"`
}

func (createTopicCmd) Help() string {
	return "A topic that exists is left as it is.\n\n" + examples("projector create-topic --partitions 24")
}

func (c createTopicCmd) Run(ctx context.Context, a *app) error {
	if c.Partitions < 1 || c.Partitions > 10_000 || c.Replication < 0 {
		return errors.New("--partitions must be from 1 to 10000, and --replication at least 1")
	}
	client, err := a.kafka()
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
		if c.Partitions, err = client.Partitions(ctx); err != nil {
			return err
		}
		if _, err := client.CheckPolicy(ctx); err != nil {
			return err
		}
	}
	a.out.record(field{"topic", a.Topic}, field{"partitions", c.Partitions}, field{"outcome", outcome})
	return nil
}
