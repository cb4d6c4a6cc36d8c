package main

import (
	"errors"
	"fmt"

	"github.com/vesselprojector/vessel-projector/cassandra"
	"github.com/vesselprojector/vessel-projector/internal/ingest"
	"github.com/vesselprojector/vessel-projector/internal/ingest/registry"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/internal/write/pipeline"
	"github.com/vesselprojector/vessel-projector/kafka"
	"github.com/vesselprojector/vessel-projector/watch"
)

// advice gives the way out of each kind of error. The error itself is the format's argument.
var advice = []struct {
	kind   error
	format string
}{
	{watch.ErrLost, `%v (leave out --from)`},
	{topic.ErrNotFound, `%v; check --topic, or run "projector create-topic"`},
	{topic.ErrReplaced, `%v; check --brokers, or carry the past into a new keyspace with "projector rebuild NEW --new-topic"`},
	{pipeline.ErrCompacted, `%v; set cleanup.policy=delete, as "projector create-topic --adopt" does, ` +
		`and publish again what compaction has removed`},
	{pipeline.ErrProducerClocks, `%v; "projector create-topic --adopt" has the broker date them, ` +
		`or pass --trust-producer-clocks`},
	{pipeline.ErrSameKeyspace, `--from-keyspace: %v; to replay in place, leave it out`},
	{pipeline.ErrAbandonedSource, `%v; give that one as --from-keyspace, or pass --no-follow`},
	{registry.ErrUnavailable, `--schema-registry: %v`},
	{ingest.ErrNeedsSchema, `%v; pass the --schema-registry that the projector has`},
	{cassandra.ErrIndexing, `--indexing: %v`},
	{cassandra.ErrDepartureTTL, `--departure-ttl: %v`},
	{cassandra.ErrReplication, `--replication: %v`},
	{kafka.ErrReplication, `--replication: %v`},
	{kafka.ErrInflated, `%v; raise --kafka-max-batch-mib, which takes a few times that much memory`},
}

// explain adds the flags that get past an error, if the package that made the error does not name them.
func explain(err error) string {
	if e, ok := errors.AsType[*pipeline.GapError](err); ok {
		return fmt.Sprintf(`%v; if another keyspace has them, run "projector replay --from-keyspace THAT"; `+
			`to go on without them, pass --accept-gap %d:%d`, err, e.Partition, e.Start)
	}
	if e, ok := errors.AsType[*store.TopicError](err); ok {
		return fmt.Sprintf(`%v; pass --topic %s, or carry the past into a new keyspace with `+
			`"projector rebuild NEW --keyspace %s --new-topic"`, err, e.Projected, e.Keyspace)
	}
	if e, ok := errors.AsType[*store.IncompleteError](err); ok {
		return fmt.Sprintf(`%v; if "projector replay --from-keyspace %s" was stopped, run it again with the same flags`,
			err, e.Source)
	}
	if e, ok := errors.AsType[*store.RetiredError](err); ok {
		return fmt.Sprintf(`%v; give --keyspace %s, or fill it again with "projector rebuild %s --keyspace %[2]s"`,
			err, e.Readers, e.Keyspace)
	}
	for _, a := range advice {
		if errors.Is(err, a.kind) {
			return fmt.Sprintf(a.format, err)
		}
	}
	return err.Error()
}
