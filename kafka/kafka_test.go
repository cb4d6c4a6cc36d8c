package kafka

import (
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"
	kafkago "github.com/segmentio/kafka-go"
)

func TestSharesCoverWhatTheCoordinatorHasNotHeardOf(t *testing.T) {
	m := &member{client: &Client{config: Config{Topic: "events"}}}
	m.partitions.Store(3)
	for _, offered := range [][]kafkago.Partition{nil, {{Topic: "events", ID: 0}}} {
		got := coveringBalancer{member: m}.AssignGroups([]kafkago.GroupMember{{ID: "a", Topics: []string{"events"}}}, offered)
		if diff := cmp.Diff([]int{0, 1, 2}, got["a"]["events"]); diff != "" {
			t.Errorf("offered %v: %s", offered, diff)
		}
	}
}

func TestMetadataDoesNotReturnToADeposedLeader(t *testing.T) {
	c, id := new(Client), uuid.New()
	newer := &metadata{id: id, at: time.Now(), version: 3}
	older := &metadata{id: id, at: time.Now(), version: 2}
	if c.newest(newer) != newer || c.newest(older) != newer {
		t.Error("the older metadata was believed")
	}
	newer.at = newer.at.Add(-trustFor)
	if c.newest(older) != older {
		t.Error("metadata that no broker confirms stands for ever")
	}
}

func TestMaxClockLeadOfOlderBrokers(t *testing.T) {
	const after, difference, unset = "message.timestamp.after.max.ms", "message.timestamp.difference.max.ms", "9223372036854775807"
	for want, values := range map[time.Duration]map[string]string{
		time.Second:     {difference: "1000"},
		2 * time.Second: {after: unset, difference: "2000"},
		3 * time.Second: {after: "3000", difference: "1000"},
		math.MaxInt64:   {after: unset, difference: unset},
	} {
		if got := maxClockLead(values); got != want {
			t.Errorf("%v: got %s, want %s", values, got, want)
		}
	}
}
