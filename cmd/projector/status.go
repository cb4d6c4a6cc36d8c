package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/vesselprojector/vessel-projector/internal/operate/lifecycle"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/write/pipeline"
)

type statusCmd struct {
	MinReplicas int `help:"Fail if the topic or the keyspace has fewer replicas than this, on a cluster with room for more." default:"3"`
}

func (statusCmd) Help() string {
	return "It exits 1 if records are waiting on a partition that no live projector owns or moves, or are gone unprojected; if a table or column is missing; " +
		"if the cluster has outgrown the replication; or if that was changed unsafely. As CSV it prints only the partitions.\n\n" +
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

func (c statusCmd) Run(ctx context.Context, a *app) error {
	k, err := a.keyspace(ctx) // first, as it may name the topic
	if errors.Is(err, store.ErrUnfilled) {
		return no("%w", err)
	} else if err != nil {
		return err
	}
	client, err := a.kafka()
	if err != nil {
		return err
	}
	if err := k.Catalog.CheckSchema(ctx); errors.Is(err, store.ErrRejected) {
		return no("%w", err)
	} else if err != nil {
		return err
	}
	partitions, err := store.Partitions(ctx, k.Readable(), client)
	if err != nil {
		return err
	}
	now := k.Now()
	deadLetters, err := k.DeadLetters.CountOpen(ctx)
	if err != nil {
		return err
	}
	replicas, nodes, err := k.Catalog.Replication(ctx)
	if err != nil {
		return err
	}
	topicSettings, err := client.Settings(ctx)
	if err != nil {
		return err
	}
	var faults []string
	if replicas < min(c.MinReplicas, nodes) {
		faults = append(faults, fmt.Sprintf(`keyspace %q has replication %d on %d nodes; run "projector migrate --replication %d --keyspace %[1]s", `+
			"or lower --min-replicas", k.Name, replicas, nodes, min(c.MinReplicas, nodes)))
	}
	if topicSettings.Replicas < min(c.MinReplicas, topicSettings.Brokers) {
		faults = append(faults, fmt.Sprintf("topic %q has replication %d on %d brokers; raise it with kafka-reassign-partitions.sh, or lower --min-replicas",
			a.Topic, topicSettings.Replicas, topicSettings.Brokers))
	}
	var rows []partitionStatus
	var lag, neglected int64
	for _, p := range partitions {
		row := partitionStatus{p.Partition, p.Next, p.End, p.Lag(), max(0, p.High-p.End), nil, p.Alive(now)}
		if !p.SeenAt.IsZero() {
			row.Age = seconds(max(0, now.Sub(p.SeenAt)))
		}
		rows, lag = append(rows, row), lag+p.Lag()
		if p.Neglected(now) {
			neglected += p.Lag()
		}
		if p.Next < p.Start {
			faults = append(faults, fmt.Sprintf("partition %d has a retention gap: offsets %d to %d are gone unprojected", p.Partition, p.Next, p.Start-1))
		}
	}
	if err := k.CheckComplete(); err != nil {
		faults = append(faults, explain(err))
	}
	// Only its projectors know whether they were told to trust producers' clocks.
	switch err := pipeline.CheckSettings(a.Topic, topicSettings, false); {
	case errors.Is(err, pipeline.ErrProducerClocks):
		a.say("warning: %s", explain(err))
	case err != nil:
		faults = append(faults, explain(err))
	}
	stuck, err := lifecycle.Stuck(ctx, k, partitions)
	if err != nil {
		return err
	}
	if len(stuck) > 0 {
		faults = append(faults, fmt.Sprintf("%d partitions, such as %d, have a live projector and do not move; its log and /readyz say why", len(stuck), stuck[0].Partition))
	}

	summary := append(settings(k), field{"replication", replicas}, field{"topic", orNull(k.Topic)}, field{"topic_replication", topicSettings.Replicas}, field{"data_center", orNull(k.DataCenter)},
		field{"readers_keyspace", cmp.Or(k.Readers, k.Name)}, field{"open_dead_letters", deadLetters}, field{"lag", lag}, field{"version", release()})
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
	if neglected > 0 {
		faults = append(faults, fmt.Sprintf(`%d records are waiting and no projector is alive for them; start "projector run"`, neglected))
	}
	if len(faults) > 0 {
		return no("%s", strings.Join(faults, "; and "))
	}
	return nil
}
