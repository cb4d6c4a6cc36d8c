package harness

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/vesselprojector/vessel-projector/integration/model"
)

// Producer writes to a topic with franz-go, which shares nothing with the
// product's own Kafka client. One goroutine may use it at a time.
type Producer struct {
	topic  *Topic
	client *kgo.Client
	random *rand.Rand
}

// NewProducer returns a producer with further options, such as a codec.
func (t *Topic) NewProducer(opts ...kgo.Opt) *Producer {
	t.site.t.Helper()
	// A record names its partition, modulo however many there are by then.
	partitioner := kgo.BasicConsistentPartitioner(func(string) func(*kgo.Record, int) int {
		return func(r *kgo.Record, partitions int) int { return int(r.Partition) % partitions }
	})
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(t.site.servers.Brokers...),
		kgo.DefaultProduceTopic(t.Name),
		kgo.RecordPartitioner(partitioner),
		kgo.MetadataMinAge(100 * time.Millisecond),
		kgo.UnknownTopicRetries(-1), // a broker that is starting knows no topic
		kgo.DisableClientMetrics(),
	}, opts...)...)
	t.site.must(err)
	t.site.t.Cleanup(client.Close)
	return &Producer{t, client, rand.New(rand.NewPCG(t.site.Traffic.Seed, uint64(len(t.Records()))))}
}

// Send commits events, unkeyed and each to any partition.
func (p *Producer) Send(events ...model.Event) {
	p.topic.site.t.Helper()
	p.topic.site.must(p.send(events))
}

func (p *Producer) send(events []model.Event) error {
	records, err := p.write(events)
	p.topic.Expect(records...)
	return err
}

// Transact writes events in one transaction, which it commits or aborts. The
// producer needs a [kgo.TransactionalID]. Meanwhile runs while it is open.
func (p *Producer) Transact(end kgo.TransactionEndTry, events []model.Event, meanwhile func()) {
	site := p.topic.site
	site.t.Helper()
	site.must(p.client.BeginTransaction())
	records, err := p.write(events)
	site.must(err)
	if meanwhile != nil {
		meanwhile()
	}
	site.must(p.client.EndTransaction(site.t.Context(), end))
	if end == kgo.TryCommit {
		p.topic.Expect(records...)
	}
}

// SendRaw writes records that the model is not told of, and sets their offsets.
func (p *Producer) SendRaw(records ...*kgo.Record) {
	p.topic.site.t.Helper()
	p.topic.site.must(p.produce(records))
}

func (p *Producer) write(events []model.Event) ([]model.Record, error) {
	records := make([]*kgo.Record, len(events))
	for i, event := range events {
		encode := Structured
		if p.random.IntN(2) == 0 {
			encode = Binary
		}
		records[i] = encode(event)
		records[i].Partition = p.random.Int32N(math.MaxInt32)
	}
	if err := p.produce(records); err != nil {
		return nil, err
	}
	placed := make([]model.Record, len(events))
	for i, r := range records {
		placed[i] = model.Record{Event: events[i], Partition: r.Partition, Offset: r.Offset}
	}
	return placed, nil
}

func (p *Producer) produce(records []*kgo.Record) error {
	ctx, cancel := context.WithTimeout(p.topic.site.t.Context(), Patience)
	defer cancel()
	return p.client.ProduceSync(ctx, records...).FirstErr()
}

// Stream sends the site's traffic in the background, some fifty new vessels a
// second, until stop is called. Until then the test must send nothing itself.
func (s *Site) Stream() (stop func()) {
	s.t.Helper()
	producer := s.Topic.Producer()
	producer.Send(s.Traffic.Next(20)...)

	done := make(chan struct{})
	var sending sync.WaitGroup
	sending.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(100 * time.Millisecond):
			}
			if err := producer.send(s.Traffic.Next(5)); err != nil {
				if s.t.Context().Err() == nil {
					s.t.Error("sending traffic:", err)
				}
				return
			}
		}
	})
	stop = sync.OnceFunc(func() {
		close(done)
		sending.Wait()
	})
	s.t.Cleanup(stop)
	return stop
}

// AwaitTraffic waits until a running stream has sent that many more events.
func (s *Site) AwaitTraffic(events int) {
	s.t.Helper()
	goal := len(s.Topic.Records()) + events
	s.Eventually("more traffic is sent", func() error {
		if sent := len(s.Topic.Records()); sent < goal {
			return fmt.Errorf("%d events of %d", sent, goal)
		}
		return nil
	})
}
