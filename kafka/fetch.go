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
	// A reply ends in a cut batch, which is fetched again, so a larger one wastes
	// less. Compressed, it would be more than the decoder takes at once.
	uncompressedBytes = 4 << 20
	// remoteWait is for records that are known to be there, but may be in tiered storage.
	remoteWait = 2 * time.Second

	readUncommitted, readCommitted = 0, 1
	earliest, latest               = -2, -1
	noEpoch                        = -1
)

// partitionRequest is one partition's part in the requests to its leader, and what came of them.
type partitionRequest struct {
	partition int
	topicID   uuid.UUID
	leader    leader // its epoch goes with each request, so that no election passes unseen
	from      topic.Position
	lastEpoch int32 // of the batch that was read up to from, if it is an earlier leader's
	maxBytes  int

	err     error
	checked bool // from is a position in this leader's log
	reply   *kmsg.FetchResponseTopicPartition
	sent    time.Time
	starved bool // other partitions took the room in the reply first
	byName  bool // the broker did not hold the fetch to topicID
}

func (meta *metadata) request(partition int, from topic.Position) *partitionRequest {
	return &partitionRequest{partition: partition, topicID: meta.id, leader: meta.leaders[partition], from: from, lastEpoch: noEpoch, maxBytes: partitionBytes}
}

func byLeader(reqs []*partitionRequest) map[string][]*partitionRequest {
	groups := map[string][]*partitionRequest{}
	for _, req := range reqs {
		groups[req.leader.address] = append(groups[req.leader.address], req)
	}
	return groups
}

// eachLeader calls do for every leader at once, with its share of the requests and of the fetch budget.
func (pool *brokerPool) eachLeader(reqs []*partitionRequest, do func(b *broker, reqs []*partitionRequest, budget int)) {
	var leaders sync.WaitGroup
	groups := byLeader(reqs)
	for address, group := range groups {
		leaders.Go(func() { do(pool.broker(address), group, fetchBudget/len(groups)) })
	}
	leaders.Wait()
}

func filter(reqs []*partitionRequest, keep func(*partitionRequest) bool) []*partitionRequest {
	return slices.DeleteFunc(slices.Clone(reqs), func(req *partitionRequest) bool { return !keep(req) })
}

func succeeded(req *partitionRequest) bool { return req.err == nil }

func unchecked(req *partitionRequest) bool { return !req.checked }

// firstError returns an error that waiting will not mend, or else any.
func firstError(reqs []*partitionRequest) (err error) {
	for _, req := range reqs {
		if fatal(req.err) {
			return req.err
		}
		err = cmp.Or(err, req.err)
	}
	return err
}

var errEmpty = errors.New("an empty reply")

func (b *broker) emptyReply(req *partitionRequest) error {
	return fault.Mark(errEmpty, "Kafka at %s holds back the records of partition %d of topic %q at offset %d; "+
		"look at the quotas (consumer_byte_rate, request_percentage) of this user and of client %q, and at reads from tiered storage",
		b.address, req.partition, b.client.Name(), req.from.Next, clientID)
}

// fetch sets the reply or the error of each request. It waits for as long as a quota demands.
func (b *broker) fetch(ctx context.Context, reqs []*partitionRequest, budget int, wait time.Duration) {
	if len(reqs) == 0 {
		return
	}
	defer b.throttled.Store(false)
	sent := time.Now()
	reply, err := b.fetchRequest(reqs, budget, wait).RequestWith(ctx, b)
	for err == nil && len(reply.Topics) == 0 && reply.ThrottleMillis > 0 {
		b.throttled.Store(true)
		if fault.Sleep(ctx, time.Duration(reply.ThrottleMillis)*time.Millisecond) != nil {
			break
		}
		budget = max(1, min(budget, len(reqs)*partitionBytes)/4) // a large fetch could wait for ever
		sent = time.Now()
		reply, err = b.fetchRequest(reqs, budget, wait).RequestWith(ctx, b)
	}
	parts := map[int]*kmsg.FetchResponseTopicPartition{}
	if err == nil {
		err = b.codeError(reply.ErrorCode)
		for _, t := range reply.Topics {
			for i, p := range t.Partitions {
				parts[int(p.Partition)] = &t.Partitions[i]
			}
		}
	}
	starved := false
	for _, req := range reqs {
		req.reply, req.sent, req.starved = parts[req.partition], sent, starved
		switch {
		case err != nil:
			req.err = err
		case req.reply == nil:
			req.err = b.emptyReply(req)
		case req.diverges():
			req.err = b.client.replaced("an election has dropped offsets of partition %d before %d, which were read", req.partition, req.from.Next)
		default:
			req.err, req.byName = b.codeError(req.reply.ErrorCode), reply.Version < 13
			starved = starved || len(req.reply.RecordBatches) > 0
		}
	}
}

// diverges reports whether the leader's log lacks some of what was read (KIP-595).
// One that was in sync when it was elected has it all, under the same epochs.
func (req *partitionRequest) diverges() bool {
	at := req.reply.DivergingEpoch
	return req.lastEpoch != noEpoch && req.reply.ErrorCode == 0 && at.EndOffset >= 0 &&
		(at.EndOffset < req.from.Next || at.Epoch < req.lastEpoch)
}

func (b *broker) fetchRequest(reqs []*partitionRequest, budget int, wait time.Duration) *kmsg.FetchRequest {
	t := kmsg.FetchRequestTopic{Topic: b.client.Name(), TopicID: reqs[0].topicID}
	for _, req := range reqs {
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition, p.CurrentLeaderEpoch = int32(req.partition), req.leader.epoch
		p.FetchOffset, p.LastFetchedEpoch, p.PartitionMaxBytes = req.from.Next, req.lastEpoch, int32(req.maxBytes)
		t.Partitions = append(t.Partitions, p)
	}
	request := kmsg.NewPtrFetchRequest()
	request.MaxWaitMillis, request.MinBytes, request.MaxBytes = int32(wait.Milliseconds()), 1, int32(budget)
	request.IsolationLevel, request.Topics = readCommitted, []kmsg.FetchRequestTopic{t}
	return request
}

// offsets returns the earliest or latest offsets, by partition, and sets the error of each request that has none.
func (b *broker) offsets(ctx context.Context, reqs []*partitionRequest, which int64, isolation int8) map[int]int64 {
	if len(reqs) == 0 {
		return nil
	}
	t := kmsg.ListOffsetsRequestTopic{Topic: b.client.Name()}
	for _, req := range reqs {
		p := kmsg.NewListOffsetsRequestTopicPartition()
		p.Partition, p.CurrentLeaderEpoch, p.Timestamp = int32(req.partition), req.leader.epoch, which
		t.Partitions = append(t.Partitions, p)
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel, request.Topics = isolation, []kmsg.ListOffsetsRequestTopic{t}
	reply, err := request.RequestWith(ctx, b)
	offsets, refusals := map[int]int64{}, map[int]error{}
	if err == nil {
		err = fmt.Errorf("the broker at %s lists no offset for a partition of topic %q", b.address, b.client.Name())
		for _, t := range reply.Topics {
			for _, p := range t.Partitions {
				offsets[int(p.Partition)], refusals[int(p.Partition)] = p.Offset, b.codeError(p.ErrorCode)
			}
		}
	}
	for _, req := range reqs {
		req.err = err
		if refusal, listed := refusals[req.partition]; listed {
			req.err = refusal
		}
	}
	return offsets
}
