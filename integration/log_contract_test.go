package integration_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/vesselprojector/vessel-projector/integration/contract"
	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/kafka"
)

func TestLogContract(t *testing.T) {
	t.Parallel()
	contract.RunLog(t, func(t *testing.T, test func(*testing.T, contract.Topic)) {
		b := newBrokerTopic(t)
		b.Recreate(2)
		test(t, b)
	})
}

// brokerTopic is a [contract.Topic] on the real broker.
type brokerTopic struct {
	*harness.Topic
	t    *testing.T
	site *harness.Site
}

func newBrokerTopic(t *testing.T) brokerTopic {
	s := harness.New(t)
	return brokerTopic{s.Topic, t, s}
}

func (b brokerTopic) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b brokerTopic) client() *kafka.Client {
	client, err := kafka.New(kafka.Config{Brokers: b.site.Brokers, Topic: b.Name})
	b.must(err)
	b.t.Cleanup(client.Close)
	return client
}

func (b brokerTopic) Open() topic.Log { return b.client() }

func (b brokerTopic) Recreate(partitions int) { b.Create(int32(partitions), map[string]string{}) }

// Create keeps the producer's timestamps, so that a test can choose them.
func (b brokerTopic) Create(partitions int32, settings map[string]string) {
	settings["message.timestamp.type"] = "CreateTime"
	b.Topic.Create(partitions, settings)
}

func (b brokerTopic) Trim(partition int, offset int64) { b.Topic.Trim(int32(partition), offset) }

func (b brokerTopic) Append(partition int, records ...topic.Record) int64 {
	raw := make([]*kgo.Record, len(records))
	for i, r := range records {
		raw[i] = &kgo.Record{Partition: int32(partition), Timestamp: r.Timestamp, Key: r.Key, Value: r.Value}
		for _, h := range r.Headers {
			raw[i].Headers = append(raw[i].Headers, kgo.RecordHeader(h))
		}
	}
	b.Producer().SendRaw(raw...)
	return raw[0].Offset
}

func (b brokerTopic) Skip(partition, offsets int) {
	raw := make([]*kgo.Record, offsets-1) // the marker takes one
	for i := range raw {
		raw[i] = &kgo.Record{Partition: int32(partition), Value: []byte("aborted")}
	}
	b.transact(kgo.TryAbort, raw)
}

func (b brokerTopic) transact(end kgo.TransactionEndTry, records []*kgo.Record, opts ...kgo.Opt) {
	p := b.NewProducer(append(opts, kgo.TransactionalID(b.Name))...)
	p.Transact(end, nil, func() { p.SendRaw(records...) })
	last := records[len(records)-1]
	b.site.Eventually("readers are let past the marker", func() error {
		ends, err := b.Admin().ListCommittedOffsets(b.t.Context(), b.Name)
		if end, _ := ends.Lookup(b.Name, last.Partition); end.Offset < last.Offset+2 {
			return errors.Join(err, fmt.Errorf("for them, the partition ends at %d", end.Offset))
		}
		return nil
	})
}

func (b brokerTopic) AddPartitions(count int) {
	responses, err := b.Admin().CreatePartitions(b.t.Context(), count, b.Name)
	b.must(err)
	b.must(responses.Error())
}

func (b brokerTopic) Committed(group string) map[int]int64 {
	listed, err := b.Admin().FetchOffsets(b.t.Context(), group)
	b.must(err)
	offsets := map[int]int64{}
	listed.Each(func(o kadm.OffsetResponse) { offsets[int(o.Partition)] = o.At })
	return offsets
}
