package integration_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
)

func TestTablesConvergeAfterSIGKILL(t *testing.T) {
	for _, name := range []string{"memory", "tables", "native"} {
		t.Run(name, func(t *testing.T) {
			s := harness.New(t)
			s.Layout.Tables, s.Layout.Native = name == "tables", name == "native"
			s.Create(6)
			victim := s.Project("--group", s.Keyspace)
			s.Project("--group", s.Keyspace)
			s.Topic.AwaitMembers(s.Keyspace, 2)

			var producers []*harness.Producer
			for _, codec := range []kgo.CompressionCodec{
				kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression(),
			} {
				producers = append(producers, s.Topic.NewProducer(kgo.ProducerBatchCompression(codec)))
			}
			transactional := s.Topic.NewProducer(kgo.TransactionalID(s.Keyspace))

			events := s.Traffic.Fleet(2000)
			const parts = 10
			for i, part := range slices.Collect(slices.Chunk(events, len(events)/parts+1)) {
				producer, third := producers[i%len(producers)], len(part)/3
				transactional.Transact(kgo.TryCommit, part[:third], nil)
				// Applying any of these would change the tables.
				aborted := []model.Event{s.Traffic.Cargo("Never Was", model.Public)}
				for _, e := range part[:20] {
					aborted = append(aborted, s.Traffic.After(e, model.Deleted))
				}
				transactional.Transact(kgo.TryAbort, aborted, func() { producer.Send(part[third:]...) })
				producer.SendRaw(&kgo.Record{Partition: int32(i), Value: fmt.Appendf(nil, "garbage \xff %d", i)})

				if i == parts/2 {
					awaitUnsettledWrite(s, producer)
					victim.Kill()
				}
			}

			s.Converge()
			if letters := s.DeadLetters(); len(letters) != parts {
				t.Errorf("%d dead letters for %d pieces of garbage: %v", len(letters), parts, letters)
			}
			s.OK("verify")
		})
	}
}

// awaitUnsettledWrite keeps the projectors busy until it catches one between
// recording a vessel and settling it.
func awaitUnsettledWrite(s *harness.Site, producer *harness.Producer) {
	s.Eventually("a write is under way", func() error {
		producer.Send(s.Traffic.Fleet(30)...)
		if s.Unsettled() == 0 {
			return errors.New("all have settled")
		}
		return nil
	})
}

func TestOpenTransactionHoldsBackLaterRecords(t *testing.T) {
	s := harness.New(t).Create(1)
	s.Project()
	first := s.Traffic.Cargo("First", model.Public)
	s.Topic.Send(first)
	s.Converge()

	behind := s.Traffic.Cargo("Behind", model.Public)
	transactional := s.Topic.NewProducer(kgo.TransactionalID(s.Keyspace), kgo.TransactionTimeout(harness.Patience))
	transactional.Transact(kgo.TryAbort, []model.Event{s.Traffic.Hide(first)}, func() {
		s.Topic.Send(behind)
		// A replay ends at the last committed record, and does not wait for the rest.
		s.OK("replay")
		s.OK("query", "get", first.Vessel.String(), "--center", "le-havre")
		s.Run("query", "get", behind.Vessel.String(), "--center", "le-havre").Exits(1)
	})

	// The topic now ends in a transaction's marker.
	s.Converge()
	s.OK("replay")
	s.Check()
}
