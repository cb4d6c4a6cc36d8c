package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

const (
	fetchBudget    = 12 << 20 // bytes in flight, over all the brokers
	partitionBytes = 1 << 20
	// remoteWait is for records that are known to be there, but may be in tiered storage.
	remoteWait = 2 * time.Second

	readUncommitted, readCommitted = 0, 1
	earliest, latest               = -2, -1
)

// ask is one partition's part in the requests to its leader, and what came of them.
type ask struct {
	partition int
	topicID   uuid.UUID
	leader    leader // its epoch goes with each request, so that no election passes unseen
	from      topic.Position

	err     error
	checked bool // from is a position in this leader's log
	reply   *kmsg.FetchResponseTopicPartition
	sent    time.Time
	crowded bool // other partitions took the room in the reply first
	byName  bool // the broker did not hold the fetch to topicID
}

func (l *layout) ask(partition int, from topic.Position) *ask {
	return &ask{partition: partition, topicID: l.id, leader: l.leaders[partition], from: from}
}

func byLeader(asks []*ask) map[string][]*ask {
	groups := map[string][]*ask{}
	for _, a := range asks {
		groups[a.leader.address] = append(groups[a.leader.address], a)
	}
	return groups
}

// each calls do for every leader at once, with its share of the asks and of the fetch budget.
func (s *links) each(asks []*ask, do func(l *link, asks []*ask, budget int)) {
	var leaders sync.WaitGroup
	groups := byLeader(asks)
	for address, group := range groups {
		leaders.Go(func() { do(s.to(address), group, fetchBudget/len(groups)) })
	}
	leaders.Wait()
}

func where(asks []*ask, keep func(*ask) bool) []*ask {
	return slices.DeleteFunc(slices.Clone(asks), func(a *ask) bool { return !keep(a) })
}

func sound(a *ask) bool { return a.err == nil }

// worst returns an error that waiting will not mend, or else any.
func worst(asks []*ask) (err error) {
	for _, a := range asks {
		if hopeless(a.err) {
			return a.err
		}
		err = cmp.Or(err, a.err)
	}
	return err
}

var errEmpty = errors.New("an empty reply")

func (l *link) empty(a *ask) error {
	return fault.Mark(errEmpty, "Kafka at %s holds back the records of partition %d of topic %q at offset %d; "+
		"look at the quotas (consumer_byte_rate, request_percentage) of this user and of client %q, and at reads from tiered storage",
		l.address, a.partition, l.client.Name(), a.from.Next, clientID)
}

// fetch sets the reply or the error of each ask. It waits for as long as a quota demands.
func (l *link) fetch(ctx context.Context, asks []*ask, budget int, wait time.Duration) {
	if len(asks) == 0 {
		return
	}
	defer l.throttled.Store(false)
	sent := time.Now()
	reply, err := l.fetchRequest(asks, budget, wait).RequestWith(ctx, l)
	for err == nil && len(reply.Topics) == 0 && reply.ThrottleMillis > 0 {
		l.throttled.Store(true)
		if fault.Sleep(ctx, time.Duration(reply.ThrottleMillis)*time.Millisecond) != nil {
			break
		}
		budget = max(1, min(budget, len(asks)*partitionBytes)/4) // a large fetch could wait for ever
		sent = time.Now()
		reply, err = l.fetchRequest(asks, budget, wait).RequestWith(ctx, l)
	}
	parts := map[int]*kmsg.FetchResponseTopicPartition{}
	if err == nil {
		err = l.refusal(reply.ErrorCode)
		for _, t := range reply.Topics {
			for i, p := range t.Partitions {
				parts[int(p.Partition)] = &t.Partitions[i]
			}
		}
	}
	crowded := false
	for _, a := range asks {
		a.reply, a.sent, a.crowded = parts[a.partition], sent, crowded
		switch {
		case err != nil:
			a.err = err
		case a.reply == nil:
			a.err = l.empty(a)
		default:
			a.err, a.byName = l.refusal(a.reply.ErrorCode), reply.Version < 13
			crowded = crowded || len(a.reply.RecordBatches) > 0
		}
	}
}

func (l *link) fetchRequest(asks []*ask, budget int, wait time.Duration) *kmsg.FetchRequest {
	t := kmsg.FetchRequestTopic{Topic: l.client.Name(), TopicID: asks[0].topicID}
	for _, a := range asks {
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition, p.CurrentLeaderEpoch = int32(a.partition), a.leader.epoch
		p.FetchOffset, p.PartitionMaxBytes = a.from.Next, partitionBytes
		t.Partitions = append(t.Partitions, p)
	}
	request := kmsg.NewPtrFetchRequest()
	request.MaxWaitMillis, request.MinBytes, request.MaxBytes = int32(wait.Milliseconds()), 1, int32(budget)
	request.IsolationLevel, request.Topics = readCommitted, []kmsg.FetchRequestTopic{t}
	return request
}

// offsets returns the earliest or latest offsets, by partition, and sets the error of each ask that has none.
func (l *link) offsets(ctx context.Context, asks []*ask, which int64, isolation int8) map[int]int64 {
	if len(asks) == 0 {
		return nil
	}
	t := kmsg.ListOffsetsRequestTopic{Topic: l.client.Name()}
	for _, a := range asks {
		p := kmsg.NewListOffsetsRequestTopicPartition()
		p.Partition, p.CurrentLeaderEpoch, p.Timestamp = int32(a.partition), a.leader.epoch, which
		t.Partitions = append(t.Partitions, p)
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel, request.Topics = isolation, []kmsg.ListOffsetsRequestTopic{t}
	reply, err := request.RequestWith(ctx, l)
	offsets, refusals := map[int]int64{}, map[int]error{}
	if err == nil {
		err = fmt.Errorf("the broker at %s lists no offset for a partition of topic %q", l.address, l.client.Name())
		for _, t := range reply.Topics {
			for _, p := range t.Partitions {
				offsets[int(p.Partition)], refusals[int(p.Partition)] = p.Offset, l.refusal(p.ErrorCode)
			}
		}
	}
	for _, a := range asks {
		a.err = err
		if refusal, listed := refusals[a.partition]; listed {
			a.err = refusal
		}
	}
	return offsets
}
