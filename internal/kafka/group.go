package kafka

import (
	"context"
	"errors"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/vesselprojector/vessel-projector/internal/fault"
)

const (
	sessionTimeout = 10 * time.Second
	heartbeat      = time.Second
	leaveTimeout   = 3 * time.Second
)

// Share is the partitions that a group gave this member, until it rebalances.
type Share struct {
	Partitions []int

	topic      string
	generation *kafkago.Generation
}

// Mirror commits offsets to the group, for the usual lag tools. Nothing reads
// them back.
func (s Share) Mirror(offsets map[int]int64) error {
	if len(offsets) == 0 {
		return nil
	}
	return s.generation.CommitOffsets(map[string]map[int]int64{s.topic: offsets})
}

// Consume joins a group and calls own with each share that it is given, under a
// context that ends with the share. It leaves the group and returns when own
// fails, when the group cannot be reached, or when ctx ends.
func (c *Client) Consume(ctx context.Context, name string, own func(context.Context, Share) error) error {
	// Joining asks the broker to create a missing topic, so look first.
	partitions, err := c.Partitions(ctx)
	if err != nil {
		return err
	}
	group, err := kafkago.NewConsumerGroup(kafkago.ConsumerGroupConfig{
		ID: name, Brokers: c.config.Brokers, Topics: []string{c.Topic},
		Dialer:         &kafkago.Dialer{ClientID: clientID, Timeout: dialTimeout, TLS: c.config.TLS, SASLMechanism: c.transport.SASL},
		SessionTimeout: sessionTimeout, RebalanceTimeout: sessionTimeout, HeartbeatInterval: heartbeat,
		JoinGroupBackoff: 250 * time.Millisecond,
	})
	if err != nil {
		return fault.Permanent("consumer group %q: %v", name, err)
	}
	defer leave(group)
	for began := time.Now(); ; {
		generation, err := group.Next(ctx)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, kafkago.RebalanceInProgress), errors.Is(err, kafkago.UnknownMemberId), errors.Is(err, kafkago.IllegalGeneration):
			continue
		// A cluster's first group waits a moment for its coordinator to be made.
		case time.Since(began) < dialTimeout && (errors.Is(err, kafkago.GroupCoordinatorNotAvailable) || errors.Is(err, kafkago.GroupLoadInProgress)):
			continue
		case err != nil:
			return c.translate(err)
		}
		share := Share{topic: c.Topic, generation: generation}
		for _, assignment := range generation.Assignments[c.Topic] {
			share.Partitions = append(share.Partitions, assignment.ID)
		}
		done := make(chan error, 1)
		generation.Start(func(lease context.Context) {
			owning, release := context.WithCancelCause(ctx)
			watched := make(chan struct{})
			go func() {
				defer close(watched)
				release(c.watch(owning, lease, &partitions))
			}()
			err := own(owning, share)
			release(err)
			<-watched
			cause := context.Cause(owning)
			done <- cause
			if !errors.Is(cause, errRebalance) {
				<-lease.Done() // returning sooner has the driver rejoin before it leaves
			}
		})
		if err := <-done; !errors.Is(err, errRebalance) {
			return err
		}
	}
}

var errRebalance = errors.New("the group is rebalancing")

// watch returns when a share is over. It stands in for the driver's watcher of
// added partitions, which has the broker create a topic that was deleted.
func (c *Client) watch(ctx, lease context.Context, partitions *int) error {
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-lease.Done():
			return errRebalance
		case <-time.After(heartbeat):
		}
		n, err := c.Partitions(ctx)
		if errors.Is(err, ErrNoTopic) {
			return err
		}
		if err == nil && n != *partitions {
			*partitions = n
			return errRebalance
		}
	}
}

// leave does not wait for a coordinator that is gone.
func leave(group *kafkago.ConsumerGroup) {
	left := make(chan struct{})
	go func() {
		group.Close()
		close(left)
	}()
	select {
	case <-left:
	case <-time.After(leaveTimeout):
	}
}
