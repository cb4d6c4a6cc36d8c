package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

const (
	sessionTimeout = 10 * time.Second
	heartbeat      = time.Second
	leaveTimeout   = 3 * time.Second
)

type member struct {
	client  *Client
	name    string
	session time.Duration
	group   *kafkago.ConsumerGroup // nil until Next, and after a fault
	release context.CancelCauseFunc
	// partitions is how many the topic is known to have. It changes only between
	// assignments, so an assignment that this member makes for the group covers them all.
	partitions atomic.Int64
}

// Join implements [topic.Log]. The member joins the group at its first Next.
func (c *Client) Join(ctx context.Context, group string) (topic.Member, error) {
	if group == "" {
		return nil, fault.Permanent("a consumer group needs a name")
	}
	if !c.seen.Load() { // if the topic was seen before, Next will notice that it is gone
		if err := c.Ping(ctx); err != nil {
			return nil, err
		}
	}
	return &member{client: c, name: group, session: sessionTimeout, release: func(error) {}}, nil
}

func (m *member) Next(ctx context.Context) (topic.Assignment, error) {
	// Joining asks the broker to create a missing topic, so check that it is there first.
	return withMetadata(ctx, m.client, func(meta *metadata) (topic.Assignment, error) {
		m.release(nil)
		generation, err := m.join(ctx, meta)
		if err != nil {
			return topic.Assignment{}, m.failed(ctx, meta, err)
		}
		return m.hold(generation), nil
	})
}

func (m *member) join(ctx context.Context, meta *metadata) (generation *kafkago.Generation, err error) {
	if m.group == nil {
		m.partitions.Store(int64(len(meta.leaders)))
		m.group, err = kafkago.NewConsumerGroup(kafkago.ConsumerGroupConfig{
			ID: m.name, Brokers: []string{meta.from}, Topics: []string{m.client.Name()},
			Dialer:         &kafkago.Dialer{ClientID: clientID, Timeout: requestTimeout, DialFunc: m.client.dial},
			GroupBalancers: []kafkago.GroupBalancer{coveringBalancer{member: m}},
			SessionTimeout: m.session, RebalanceTimeout: sessionTimeout, HeartbeatInterval: heartbeat,
			JoinGroupBackoff: 250 * time.Millisecond,
		})
		if err != nil {
			return nil, err
		}
	}
	// The driver can wait long, or for ever, on a broker that hangs.
	ctx, cancel := context.WithTimeout(ctx, 3*sessionTimeout)
	defer cancel()
	go func() {
		defer cancel()
		m.client.watch(ctx, func(now *metadata) bool { return now.brokers < meta.brokers })
	}()
	return m.group.Next(ctx)
}

// failed prepares the member to join again, and returns why the last attempt failed.
func (m *member) failed(ctx context.Context, meta *metadata, err error) error {
	rebalancing := errors.Is(err, kafkago.RebalanceInProgress) || errors.Is(err, kafkago.UnknownMemberId) ||
		errors.Is(err, kafkago.IllegalGeneration)
	if rebalancing || ctx.Err() != nil {
		return m.client.translate(meta.from, err)
	}
	m.leave(0) // the driver knows only one broker, which may be the one that is gone
	switch {
	case errors.Is(err, kafkago.InvalidSessionTimeout) && m.session < 5*time.Minute:
		m.session *= 2 // the broker has a higher minimum
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("no answer from the coordinator of group %q", m.name)
	}
	return m.client.translate(meta.from, err)
}

var errLeaving = errors.New("the member is leaving")

// hold keeps the driver from joining the next generation until this one is released.
func (m *member) hold(generation *kafkago.Generation) topic.Assignment {
	held, release := context.WithCancelCause(context.Background())
	m.release = release
	owning, revoke := context.WithCancel(held)
	generation.Start(func(lease context.Context) {
		defer context.AfterFunc(lease, revoke)()
		m.client.watch(owning, func(now *metadata) bool {
			count := int64(len(now.leaders))
			return count > m.partitions.Swap(max(count, m.partitions.Load())) // the topic has grown
		})
		revoke()
		<-held.Done()
		if errors.Is(context.Cause(held), errLeaving) {
			<-lease.Done() // if this returned sooner, the driver would rejoin before leaving
		}
	})
	assignment := topic.Assignment{Revoked: owning.Done(), Commit: mirror(generation, m.client.Name())}
	for _, p := range generation.Assignments[m.client.Name()] {
		assignment.Partitions = append(assignment.Partitions, p.ID)
	}
	slices.Sort(assignment.Partitions)
	return assignment
}

// watch returns when the metadata has changed, the topic is gone, or ctx ends. It
// replaces the driver's watcher, which would ask the broker to create a deleted topic again.
func (c *Client) watch(ctx context.Context, changed func(*metadata) bool) {
	for fault.Sleep(ctx, heartbeat) == nil {
		is, err := withMetadata(ctx, c, func(meta *metadata) (bool, error) { return changed(meta), nil })
		if is || topic.Final(err) != nil {
			return
		}
	}
}

// mirror returns a function that commits offsets in the background, while the generation lasts.
func mirror(generation *kafkago.Generation, name string) func(map[int]int64) {
	pending := make(chan map[int]int64, 1)
	generation.Start(func(lease context.Context) {
		for lease.Err() == nil || len(pending) > 0 {
			select {
			case offsets := <-pending:
				_ = generation.CommitOffsets(map[string]map[int]int64{name: offsets}) // they only serve lag tools
			case <-lease.Done():
			}
		}
	})
	return func(offsets map[int]int64) {
		merged := map[int]int64{}
		select {
		case merged = <-pending:
		default:
		}
		maps.Copy(merged, offsets)
		pending <- merged
	}
}

func (m *member) Close() { m.leave(leaveTimeout) }

// leave does not wait long for a coordinator, which may be gone.
func (m *member) leave(wait time.Duration) {
	group := m.group
	if group == nil {
		return
	}
	m.group = nil
	m.release(errLeaving)
	left, done := context.WithTimeout(context.Background(), wait)
	go func() {
		defer done()
		group.Close()
	}()
	<-left.Done()
}

// coveringBalancer assigns ranges of all the partitions that the member knows of. The
// driver offers only those that the coordinator knows of, which may be none yet.
type coveringBalancer struct {
	kafkago.RangeGroupBalancer
	member *member
}

func (c coveringBalancer) AssignGroups(
	members []kafkago.GroupMember, offered []kafkago.Partition,
) kafkago.GroupMemberAssignments {
	all := make([]kafkago.Partition, max(len(offered), int(c.member.partitions.Load())))
	for id := range all {
		all[id] = kafkago.Partition{Topic: c.member.client.Name(), ID: id}
	}
	return c.RangeGroupBalancer.AssignGroups(members, all)
}
