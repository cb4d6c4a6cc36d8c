package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log"
	"runtime"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// site is a topic and a keyspace that last for one turn. The projector makes
// them for the peer too, so both sides write to tables with the same options.
type site struct {
	*bench
	topic    string
	keyspace string
}

// newName returns a name that nothing else on the servers has.
func (b *bench) newName() string {
	b.names++
	return fmt.Sprintf("bench_%s_%d", b.id, b.names)
}

// withTopic lends use a site with an empty topic and no keyspace.
func (b *bench) withTopic(ctx context.Context, use func(site) error) error {
	s := site{bench: b, topic: b.newName()}
	if _, err := s.command(ctx, "create-topic"); err != nil {
		return err
	}
	err := use(s)
	ctx, cancel := s.cleanupContext(ctx)
	defer cancel()
	_, deleteErr := kadm.NewClient(b.kafka).DeleteTopic(ctx, s.topic)
	b.kafka.PurgeTopicsFromClient(s.topic)
	return errors.Join(err, deleteErr)
}

// withKeyspace lends use the site with a new keyspace. Dropping it afterwards
// keeps its flushes and compactions out of the next turn.
func (s site) withKeyspace(ctx context.Context, indexing string, use func(site) error) error {
	s.keyspace = s.newName()
	_, err := s.command(ctx, "migrate", "--indexing", indexing)
	if err == nil {
		err = use(s)
	}
	ctx, cancel := s.cleanupContext(ctx)
	defer cancel()
	return errors.Join(err, s.cql.Query("DROP KEYSPACE IF EXISTS "+s.keyspace).WithContext(ctx).Exec())
}

// withSite lends use an empty topic and a new keyspace.
func (b *bench) withSite(ctx context.Context, use func(site) error) error {
	return b.withTopic(ctx, func(s site) error { return s.withKeyspace(ctx, "tables", use) })
}

// cleanupContext outlives Ctrl-C if the servers do, so that they are left clean.
func (b *bench) cleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	if !b.ownServers {
		ctx = context.WithoutCancel(ctx)
	}
	return context.WithTimeout(ctx, time.Minute)
}

// startProjector starts one of the projector's commands on this site.
func (s site) startProjector(ctx context.Context, args ...string) (*process, error) {
	if args[0] == "run" || args[0] == "replay" {
		args = append(args, strings.Fields(s.projectorFlags)...)
	}
	args = append(args, "--brokers", s.brokers, "--cassandra", s.cassandra, "--topic", s.topic)
	if s.keyspace != "" {
		args = append(args, "--keyspace", s.keyspace)
	}
	return start(ctx, s.projector, args...)
}

// command runs one of the projector's commands to its end.
func (s site) command(ctx context.Context, args ...string) (usage, error) {
	p, err := s.startProjector(ctx, args...)
	if err != nil {
		return usage{}, err
	}
	return p.wait()
}

// publish writes the changes in a side's form, and returns the last one of
// each partition.
func (s site) publish(ctx context.Context, to side, changes iter.Seq[change]) (map[int32]change, error) {
	last := map[int32]change{}
	var failed error
	for c := range changes {
		record, err := s.record(to, c)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		// The client calls these one at a time, and in order for a partition.
		s.kafka.Produce(ctx, record, func(r *kgo.Record, err error) {
			last[r.Partition] = c
			if err != nil {
				failed = err
			}
		})
	}
	if err := s.kafka.Flush(ctx); err != nil {
		return nil, err
	}
	return last, failed
}

func (s site) record(to side, c change) (*kgo.Record, error) {
	value, err := to.encode(c)
	return &kgo.Record{Topic: s.topic, Key: []byte(c.after.ID.String()), Value: value}, err
}

// settle waits out the work that earlier steps left, here and in Cassandra.
func (b *bench) settle(ctx context.Context) error {
	runtime.GC()
	for began := time.Now(); time.Since(began) < time.Minute; time.Sleep(200 * time.Millisecond) {
		var tasks int
		if err := b.cql.Query("SELECT count(*) FROM system_views.sstable_tasks").WithContext(ctx).Scan(&tasks); err != nil || tasks == 0 {
			return err
		}
	}
	log.Print("Cassandra is still compacting after a minute; going on")
	return nil
}
