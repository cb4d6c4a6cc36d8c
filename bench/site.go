package main

import (
	"context"
	"errors"
	"iter"
	"log"
	"runtime"
	"time"

	"github.com/gocql/gocql"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/vesselprojector/vessel-projector/integration/harness"
)

const partitions = 12 // the default of create-topic

// site is a side's topic and keyspace, which last for one turn. The projector
// makes them for the peer too, so both write to tables with the same options.
type site struct {
	*harness.Site
	*scope
	who   side
	kafka *kgo.Client
}

// newSite returns a site whose topic and keyspace do not exist yet. Dropping
// them afterwards keeps their flushes and compactions out of the next turn.
func (t *scope) newSite(who side) site {
	p, ok := who.(*product)
	if !ok {
		p = t.products[0]
	}
	s := site{Site: t.servers.SiteOf(t, p.program), scope: t, who: who}
	s.Layout.Tables = p.tables
	// Keyed and uncompressed, as Kafka's own producer sends by default.
	s.kafka = s.Kafka(kgo.RecordPartitioner(kgo.StickyKeyPartitioner(nil)), kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.ProducerLinger(0), kgo.RecordDeliveryTimeout(time.Minute))
	topic := s.Topic.Name
	t.Cleanup(func() {
		if t.borrowed == nil && t.ctx.Err() != nil {
			return // the servers are gone too
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(t.ctx), time.Minute)
		defer cancel()
		_, err := kadm.NewClient(s.kafka).DeleteTopic(ctx, topic)
		if errors.Is(err, kerr.UnknownTopicOrPartition) {
			err = nil
		}
		s.awaitReplicas(ctx)
		if err := errors.Join(err, t.cql.Query("DROP KEYSPACE IF EXISTS "+s.Keyspace).WithContext(ctx).Exec()); err != nil {
			t.Errorf("cleaning up: %v", err)
		}
	})
	return s
}

// awaitReplicas returns once a write has passed through every replica's queue. If a write reaches a slow replica while
// its keyspace is being dropped, Cassandra 5.0 can be left unable to change its schema.
func (s site) awaitReplicas(ctx context.Context) {
	for {
		err := s.cql.Query("DELETE FROM "+s.Keyspace+".vessels_by_uuid WHERE uuid = ?", gocql.UUID{}).
			WithContext(ctx).Consistency(gocql.All).Exec()
		if _, slow := errors.AsType[*gocql.RequestErrWriteTimeout](err); !slow {
			return // any other error is the drop's to report
		}
	}
}

// withSite lends use an empty topic and a new keyspace.
func (b *bench) withSite(who side, native bool, use func(site)) {
	b.scoped(func(t *scope) {
		s := t.newSite(who)
		s.Layout.Native = native
		s.Create(partitions)
		use(s)
	})
}

// withKeyspace lends use the same topic and a new keyspace.
func (s site) withKeyspace(who side, native bool, use func(site)) {
	s.scoped(func(t *scope) {
		other := t.newSite(who)
		other.Topic, other.Layout.Native = s.Topic, native
		other.Migrate()
		use(other)
	})
}

// publish writes the changes in the side's form, and returns how many they
// were, and the last one of each partition.
func (s site) publish(changes iter.Seq[change]) (n int, last map[int32]change) {
	last = map[int32]change{}
	var failed error
	for c := range changes {
		s.must(s.ctx.Err())
		n++
		// The client calls these one at a time, and in order for a partition.
		s.kafka.Produce(s.ctx, s.record(c), func(r *kgo.Record, err error) {
			last[r.Partition] = c
			if err != nil {
				failed = err
			}
		})
	}
	s.must(s.kafka.Flush(s.ctx))
	s.must(failed)
	return n, last
}

func (s site) record(c change) *kgo.Record {
	value, err := s.who.encode(c)
	s.must(err)
	return &kgo.Record{Topic: s.Topic.Name, Key: []byte(c.after.ID.String()), Value: value}
}

// settle waits out the work that earlier steps left, here and in Cassandra.
func (b *bench) settle() {
	runtime.GC()
	for began := time.Now(); time.Since(began) < time.Minute; time.Sleep(200 * time.Millisecond) {
		var tasks int
		b.must(b.cql.Query("SELECT count(*) FROM system_views.sstable_tasks").WithContext(b.ctx).Scan(&tasks))
		if tasks == 0 {
			return
		}
	}
	log.Print("Cassandra is still compacting after a minute; going on")
}
