package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/vesselprojector/vessel-projector/internal/operate/lifecycle"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

type statusCmd struct {
	MinReplicas int `help:"Fail if the topic or the keyspace has fewer replicas than this, on a cluster with room for more." default:"3"`
}

func (statusCmd) Help() string {
	return "It exits 1 if records are waiting on a partition that no live projector owns or moves, " +
		"or are gone unprojected; if a table or column is missing; " +
		"if the cluster has outgrown the replication; or if that was changed unsafely. As CSV it prints only the partitions.\n\n" +
		examples("projector status", "projector status --output json")
}

type partitionStatus struct {
	Partition  int   `json:"partition"`
	Checkpoint int64 `json:"checkpoint"`
	End        int64 `json:"end"`
	Lag        int64 `json:"lag"`
	HeldBack   int64 `json:"held_back"`
	Age        any   `json:"age_seconds"` // null if no projector has owned the partition
	Alive      bool  `json:"alive"`
}

func (c statusCmd) Run(ctx context.Context, a *app) error {
	if _, err := a.kafkaConfig(); err != nil { // names a mistake in the flags before anything connects
		return err
	}
	k, err := a.keyspace(ctx) // before Kafka, because the keyspace may name the topic
	if errors.Is(err, store.ErrUnfilled) {
		return no("%w", err)
	} else if err != nil {
		return err
	}
	client, err := a.kafka()
	if err != nil {
		return err
	}
	status, err := lifecycle.CheckStatus(ctx, k, client, c.MinReplicas)
	if err != nil {
		return err
	}
	if status.Warning != nil {
		a.say("warning: %s", explain(status.Warning))
	}
	printStatus(a, k, status)
	var faults []string
	for _, err := range status.Faults {
		faults = append(faults, explain(err))
	}
	if len(faults) > 0 {
		return no("%s", strings.Join(faults, "; and "))
	}
	return nil
}

func printStatus(a *app, k *store.Keyspace, s lifecycle.Status) {
	var rows []partitionStatus
	for _, p := range s.Partitions {
		row := partitionStatus{p.Partition, p.Next, p.End, p.Lag(), max(0, p.High-p.End), nil, p.Alive(s.At)}
		if !p.SeenAt.IsZero() {
			row.Age = seconds(max(0, s.At.Sub(p.SeenAt)))
		}
		rows = append(rows, row)
	}
	summary := append(settings(k), field{"replication", s.Replicas}, field{"topic", orNull(k.Topic)},
		field{"topic_replication", s.Topic.Replicas}, field{"data_center", orNull(k.DataCenter)},
		field{"readers_keyspace", cmp.Or(k.Readers, k.Name)}, field{"open_dead_letters", s.OpenDeadLetters},
		field{"lag", s.Lag}, field{"version", version})
	switch a.out.format {
	case "json":
		a.out.result(append(summary, field{"partitions", rows})...)
	case "table":
		a.out.result(summary...)
		fmt.Fprintln(a.out)
		fallthrough
	default:
		a.out.begin("partition", "checkpoint", "end", "lag", "held_back", "age_seconds", "alive")
		for _, r := range rows {
			a.out.row(r.Partition, r.Checkpoint, r.End, r.Lag, r.HeldBack, r.Age, r.Alive)
		}
	}
}
