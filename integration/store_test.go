package integration_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	dto "github.com/prometheus/client_model/go"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/vesselprojector/vessel-projector/cassandra"
	"github.com/vesselprojector/vessel-projector/events"
	"github.com/vesselprojector/vessel-projector/events/publish"
	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/write/metrics"
	"github.com/vesselprojector/vessel-projector/internal/write/pipeline"
	"github.com/vesselprojector/vessel-projector/projection"
	"github.com/vesselprojector/vessel-projector/query"
)

func ownEvent(id uuid.UUID, ago time.Duration, data events.Data) events.Event {
	return events.Event{ID: "1", Source: "/test", Subject: id, Time: time.Now().Add(-ago), Data: data}
}

func TestPublisherKeysAsJavaDoesAndReturnsTrueReceipts(t *testing.T) {
	s := harness.New(t)
	if _, err := publish.Open(t.Context(), publish.Config{Brokers: s.Brokers, Topic: s.Topic.Name}); !errors.Is(err, publish.ErrNoTopic) {
		t.Fatalf("with no topic: %v", err)
	}
	s.Topic.Create(7, map[string]string{"max.message.bytes": "4000"}) // so that batches must be split
	publisher := openPublisher(t, s)
	var batch []events.Event
	for range 300 {
		batch = append(batch, ownEvent(uuid.New(), 0, events.Deleted{}))
	}
	if _, err := publisher.Publish(t.Context(), append(batch, ownEvent(uuid.New(), -time.Hour, events.Deleted{}))...); err == nil || s.Topic.Length() != 0 {
		t.Fatalf("with one event from the future: %v, and %d were sent", err, s.Topic.Length())
	}
	receipts, err := publisher.Publish(t.Context(), batch...)
	if err != nil {
		t.Fatal(err)
	}

	consumer, err := kgo.NewClient(kgo.SeedBrokers(s.Brokers...), kgo.ConsumeTopics(s.Topic.Name))
	if err != nil {
		t.Fatal(err)
	}
	defer consumer.Close()
	java := kgo.StickyKeyPartitioner(nil).ForTopic(s.Topic.Name)
	for seen := 0; seen < len(batch); {
		for r := range consumer.PollFetches(t.Context()).RecordsAll() {
			seen++
			i := slices.Index(receipts, events.Receipt{Topic: r.Topic, Partition: int(r.Partition), Offset: r.Offset, Recorded: r.Timestamp.UnixMilli()})
			if i < 0 || string(r.Key) != batch[i].Subject.String() || java.Partition(r, 7) != int(r.Partition) {
				t.Fatalf("key %s at %d/%d has receipt number %d", r.Key, r.Partition, r.Offset, i)
			}
		}
	}
}

func TestWaitForGivesADeadLettersReason(t *testing.T) {
	s := harness.New(t).Create(1)
	db := s.Reader()
	if _, err := db.Staleness(t.Context()); !errors.Is(err, query.ErrNeverProjected) {
		t.Errorf("before any projector: %v", err)
	}
	s.Topic.Producer().SendRaw(&kgo.Record{Value: []byte(`{"type":"vessel.created"}`)})
	s.Project()
	if err := db.WaitFor(t.Context(), events.Receipt{Topic: s.Topic.Name}); !errors.Is(err, query.ErrDeadLetter) || !strings.Contains(err.Error(), "specversion") {
		t.Errorf("got %v", err)
	}
}

// Writers that crashed with other long names and departures make one vessel's deletes far
// more than Cassandra takes in a batch.
func TestAVesselTooLargeForOneBatch(t *testing.T) {
	s := harness.New(t)
	s.Layout.Tables = true
	s.Migrate()
	id := uuid.New()
	var facts projection.Facts
	for i := range 6 {
		name := make([]rune, events.MaxNameLength)
		for j := range name {
			name[j] = 0x20000 + rune(i*len(name)+j) // four bytes each
		}
		created := events.Created{Name: string(name), Category: "cargo", CreationCenter: "oslo", Visibility: events.AllCenters}
		facts = projection.FactsOf(ownEvent(id, 0, created), 0, int64(i))
		s.CQL(`UPDATE %s.vessel_journal USING TIMESTAMP 1 SET pending[?] = ? WHERE bucket_id = ? AND uuid = ?`,
			append(make([]byte, 15), byte(i)), facts.Encode(), store.Bucket(id), id.String())
		s.CQL(`INSERT INTO %s.vessels_by_name (scope, initial, suffix, uuid) VALUES ('_ALL', ?, ?, ?) USING TIMESTAMP 1`, string(name[99]), string(name[99]), id.String())
	}
	for i := range 700 {
		departed := projection.FactsOf(ownEvent(id, 0, events.DepartureRecorded{Port: fmt.Sprint("P", i), DepartedAt: time.Now()}), 1, int64(i))
		s.CQL(`UPDATE %s.vessel_journal USING TIMESTAMP 1 SET pending[?] = ? WHERE bucket_id = ? AND uuid = ?`,
			binary.BigEndian.AppendUint16(make([]byte, 14), uint16(100+i)), departed.Encode(), store.Bucket(id), id.String())
	}
	cluster, err := cassandra.New(cassandra.Config{Hosts: s.Hosts})
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	config := pipeline.Config{Topic: s.Topic.Client(), Cluster: cluster, Keyspace: s.Keyspace, Concurrency: 1, Metrics: metrics.New(), Log: slog.Default()}
	if err := pipeline.Repairer(config)(t.Context(), []projection.Write{{Vessel: id, Facts: facts}}); err != nil {
		t.Fatal(err)
	}
	var batches dto.Metric
	if err := config.Metrics.BatchBytes.Write(&batches); err != nil {
		t.Fatal(err)
	}
	total := int(batches.GetHistogram().GetSampleSum())
	var rows int
	if err := s.Session().Query(fmt.Sprintf(`SELECT COUNT(*) FROM %s.vessels_by_name`, s.Keyspace)).Scan(&rows); err != nil || rows != 100 || total < 50<<10 {
		t.Errorf("%d name rows after %d bytes of batches: %v", rows, total, err)
	}
}

func TestWhatSchemaPrintsIsAMigration(t *testing.T) {
	s := harness.New(t)
	statementsFor := func(s *harness.Site) []string {
		return regexp.MustCompile(`;\n+`).Split(strings.TrimSpace(s.OK("schema", "--replication", "1", "--departure-ttl", "2d").Stdout), -1)
	}
	apply := func(statements []string) {
		for _, cql := range statements {
			if err := s.Session().Query(cql).Exec(); err != nil {
				t.Fatalf("%s: %v", cql, err)
			}
		}
	}
	// Stopping halfway is also what a crash of migrate leaves.
	apply(statementsFor(s)[:5])
	s.Run("query", "list", "--center", "oslo").Exits(2).Says("projector migrate")
	s.Run("migrate", "--indexing", "native").Exits(2).Says("cannot change in place")
	s.OK("migrate").Says("created", strconv.Itoa(2*86400))

	s = s.Sibling()
	apply(statementsFor(s))
	s.OK("query", "list", "--center", "oslo")
	s.OK("migrate").Says("up to date")
}

func TestStalenessGrowsOnlyWithoutAProjector(t *testing.T) {
	s := harness.New(t).Create(2)
	db := s.Reader()
	currentSince := func(moment time.Time) func() error {
		return func() error {
			since := time.Since(moment)
			age, err := db.Staleness(t.Context())
			if err == nil && age > since {
				err = fmt.Errorf("%s stale", age)
			}
			return err
		}
	}
	projector := s.Project()
	s.Eventually("an idle projector keeps the tables current", currentSince(time.Now()))
	projector.Terminate()
	stopped := time.Now()
	s.Topic.Send(s.Traffic.Cargo("Unseen", "all_centers"))
	if currentSince(stopped)() == nil {
		t.Error("the tables are called current with no projector")
	}
	s.Project()
	s.Eventually("the next projector catches up", currentSince(stopped))
}

// Neither a tombstone nor a name row has a write time that a repair could read.
func TestRepairOutranksWritesFromTheFutureInSeveralPasses(t *testing.T) {
	s := harness.New(t)
	s.Layout.Tables = true
	s.Create(1)
	ada := s.Traffic.Cargo("Ada", "all_centers")
	s.Topic.Send(append(s.Traffic.Fleet(40), ada)...)
	s.OK("replay")
	ahead := time.Now().Add(3 * time.Hour).UnixMicro()
	s.CQL(`DELETE FROM %s.vessels_by_uuid USING TIMESTAMP ? WHERE uuid = ?`, ahead, ada.Vessel.String())
	s.CQL(`INSERT INTO %s.vessels_by_name (scope, initial, suffix, uuid) VALUES ('_ALL', 'x', 'zoe', ?) USING TIMESTAMP ?`, ada.Vessel.String(), ahead)
	s.Run("verify", "--max-vessels", "12").Exits(1).Says("2 wrong")
	s.OK("verify", "--max-vessels", "12", "--repair")
	s.Check()

	s.Topic.Send(s.Traffic.Hide(ada))
	s.Project()
	s.Converge()
}

func TestAnIdleProjectorWritesAnEventInOneLoggedBatch(t *testing.T) {
	s := harness.New(t)
	s.Layout.Tables = true
	s.Create(1)
	address := s.FreeAddress()
	s.Project("--listen", address)
	s.Topic.Send(s.Traffic.Cargo("Abcdefghij", "all_centers"))
	s.Converge()
	s.AwaitMetric(address, "projector_batch_bytes_count", func(batches float64) bool { return batches == 1 })
	// Its three whole rows come to under 600 bytes, and ten name rows to as much again.
	s.AwaitMetric(address, "projector_batch_bytes_sum", func(bytes float64) bool { return bytes > 1000 })
}
