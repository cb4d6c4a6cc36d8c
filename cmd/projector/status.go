package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/operate"
)

type statusCmd struct{}

func (statusCmd) Help() string {
	return "It exits 1 if records are waiting on a partition that no live projector owns. As CSV it prints only the partitions.\n\n" +
		examples("projector status", "projector status --output json")
}

type partitionStatus struct {
	Partition  int   `json:"partition"`
	Checkpoint int64 `json:"checkpoint"`
	End        int64 `json:"end"`
	Lag        int64 `json:"lag"`
	HeldBack   int64 `json:"held_back"`
	Age        any   `json:"age_seconds"` // null if no projector has owned it
	Alive      bool  `json:"alive"`
}

func (statusCmd) Run(ctx context.Context, a *app) error {
	client, err := a.kafka()
	if err != nil {
		return err
	}
	k, err := a.keyspace(ctx)
	if err != nil {
		return err
	}
	partitions, err := operate.Partitions(ctx, k, client)
	if err != nil {
		return err
	}
	now := time.Now()
	letters, err := k.CountOpenLetters(ctx)
	if err != nil {
		return err
	}
	var rows []partitionStatus
	var lag, neglected int64
	for _, p := range partitions {
		row := partitionStatus{p.Partition, p.Next, p.End, p.Lag(), max(0, p.High-p.End), nil, p.Alive(now)}
		if !p.SeenAt.IsZero() {
			row.Age = seconds(max(0, now.Sub(p.SeenAt)))
		}
		if rows, lag = append(rows, row), lag+p.Lag(); p.Neglected(now) {
			neglected += p.Lag()
		}
		if p.Next < p.Start {
			a.say("Partition %d has a retention gap: offsets %d to %d are gone unprojected.", p.Partition, p.Next, p.Start-1)
		}
	}
	if err := k.Whole(); err != nil {
		a.say("%v", err)
	}

	summary := append(settings(k), field{"topic", orNull(k.Topic)}, field{"data_center", orNull(k.DataCenter)},
		field{"readers_keyspace", cmp.Or(k.Readers, k.Name)}, field{"open_dead_letters", letters}, field{"lag", lag})
	switch a.out.format {
	case "json":
		a.out.record(append(summary, field{"partitions", rows})...)
	case "table":
		a.out.record(summary...)
		fmt.Fprintln(a.out)
		fallthrough
	default:
		a.out.begin("partition", "checkpoint", "end", "lag", "held_back", "age_seconds", "alive")
		for _, r := range rows {
			a.out.row(r.Partition, r.Checkpoint, r.End, r.Lag, r.HeldBack, r.Age, r.Alive)
		}
	}
	if neglected > 0 {
		return no(`%d records are waiting and no projector is alive for them; start "projector run"`, neglected)
	}
	return nil
}
