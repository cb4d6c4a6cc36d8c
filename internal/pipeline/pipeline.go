// Package pipeline projects a topic in rounds. [Run] and [Replay] are both this.
//
// Readers decode records and merge them by vessel into the round that is
// waiting, while the round before it is written. So an idle projector applies
// each event at once, and one that is behind works by the vessel, not by the
// event. A round can be abandoned at any point: nothing is checkpointed until
// it is written, and writing it again changes nothing.
package pipeline

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/vesselprojector/vessel-projector/cassandra"
	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/kafka"
	"github.com/vesselprojector/vessel-projector/internal/metrics"
)

// Config is what Run and Replay share.
type Config struct {
	Kafka    *kafka.Client
	Keyspace string
	// AcceptGaps gives, by partition, the one log start at which to go on
	// although records before it were never projected.
	AcceptGaps map[int]int64
	// TrustProducerClocks accepts a topic whose timestamps the broker does not bound.
	TrustProducerClocks bool
	MaxBatchBytes       int
	Concurrency         int
	Log                 *slog.Logger
	Metrics             *metrics.Metrics
}

// Activities, as /readyz names them.
const (
	joining = "joining the group"
	writing = "writing a round"
	storing = "storing checkpoints"
)

func reading(partition int) string { return fmt.Sprintf("reading partition %d", partition) }

type pipeline struct {
	Config
	abandoned    int             // rounds, since one was finished
	skippedTypes map[string]bool // that have been logged
	// One fault fails many requests at once, and is worth one line.
	resendLog, fetchLog rate.Sometimes
}

func newPipeline(config Config) *pipeline {
	const quiet = 5 * time.Second
	return &pipeline{Config: config, skippedTypes: map[string]bool{}, resendLog: rate.Sometimes{Interval: quiet}, fetchLog: rate.Sometimes{Interval: quiet}}
}

// fence starts a stretch of writing to k.
func (p *pipeline) fence(k *cassandra.Keyspace, activity string) *cassandra.Keyspace {
	return k.Fenced(func(err error) {
		p.Metrics.Resends.Inc()
		p.Metrics.Health.Waiting(activity, err)
		p.resendLog.Do(func() { p.Log.Warn("sending a request again", "cause", err) })
	})
}

func (p *pipeline) acceptsGap(partition int) func(start int64) bool {
	return func(start int64) bool {
		accepted := p.AcceptGaps[partition] == start
		if accepted {
			p.Log.Warn("going on past a retention gap, as told", "partition", partition, "offset", start)
		}
		return accepted
	}
}

// checkTopic refuses a topic that k's tables cannot be a function of, and
// returns k's checkpoints.
func (p *pipeline) checkTopic(ctx context.Context, k *cassandra.Keyspace) (map[int]cassandra.Checkpoint, error) {
	if err := k.Projects(p.Kafka.Topic); err != nil {
		return nil, err
	}
	checkpoints, err := k.Checkpoints(ctx, p.Kafka.Topic)
	if err != nil || len(checkpoints) == 0 {
		return checkpoints, err
	}
	return checkpoints, p.Kafka.CheckPartition(ctx, slices.Max(slices.Collect(maps.Keys(checkpoints))))
}

// CheckSettings refuses a topic on which a vessel's events are lost, or a hide
// can lose to an event from the future.
func CheckSettings(topic string, s kafka.Settings, trustProducerClocks bool) error {
	switch {
	case s.Compacted:
		return fault.Permanent(`topic %q is compacted, which keeps only a vessel's last event, and each of the others matters too; `+
			`set cleanup.policy=delete, as "projector create-topic --adopt" does, and publish again what compaction has removed`, topic)
	case s.MaxClockLead > events.MaxClockLead && !trustProducerClocks:
		return fault.Permanent(`topic %q lets producers date their own records, so a reveal from a clock that runs ahead would beat every hide until then; `+
			`"projector create-topic --adopt" has the broker date them, or pass --trust-producer-clocks`, topic)
	}
	return nil
}

func (p *pipeline) checkPolicy(ctx context.Context) error {
	s, err := p.Kafka.Settings(ctx)
	if err == nil {
		err = CheckSettings(p.Kafka.Topic, s, p.TrustProducerClocks)
	}
	if err == nil && s.Expires {
		p.Log.Warn("the topic has finite retention, so it alone cannot rebuild the tables; set retention.ms and retention.bytes to -1",
			"topic", p.Kafka.Topic)
	}
	return err
}

// read feeds a partition to in. It calls fetched once a fetch's records are in.
func (p *pipeline) read(ctx context.Context, in *intake, r kafka.Reading, fetched func(kafka.Progress)) error {
	activity := reading(r.Partition)
	r.Record = func(record *kafka.Record) error { return in.addRecord(ctx, record) }
	r.Fetched = func(progress kafka.Progress) error {
		p.Metrics.Health.Moving(activity)
		fetched(progress)
		in.advance(r.Partition, progress)
		return nil
	}
	r.Failed = func(err error) {
		p.Metrics.FetchFaults.Inc()
		p.Metrics.Health.Waiting(activity, err)
		p.fetchLog.Do(func() { p.Log.Warn("waiting for Kafka", "partition", r.Partition, "cause", err) })
		in.stall(r.Partition)
	}
	defer p.Metrics.Health.Moving(activity)
	return p.Kafka.Read(ctx, r)
}

func position(c cassandra.Checkpoint) kafka.Position {
	return kafka.Position{Next: c.Next, Fingerprint: c.Fingerprint}
}
