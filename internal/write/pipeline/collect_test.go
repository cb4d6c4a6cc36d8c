package pipeline

import (
	"errors"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// A round may end between any two batches. Out of order, it could hold a Created without the hide before it.
func TestABacklogReachesTheCollectorInOrder(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	var fetch topic.Fetch
	var ids []uuid.UUID
	for i := range 40*batchRecords + 7 {
		ids = append(ids, uuid.UUID{1, byte(i >> 8), byte(i)})
		fetch.Records = append(fetch.Records, topic.Record{Offset: int64(i), Timestamp: time.Now(), Value: fmt.Appendf(nil,
			`{"specversion":"1.0","id":"1","source":"/t","type":"vessel.deleted","subject":"%s","time":"2026-03-01T08:00:00Z"}`, ids[i])})
	}
	batches := make(chan batch)
	go func() {
		defer close(batches)
		if err := newPipeline(Config{}).judgeAll(t.Context(), []topic.Fetch{fetch}, batches); err != nil {
			t.Error(err)
		}
	}()
	next, misplaced := 0, 0
	for b := range batches {
		for _, v := range b.verdicts {
			if v.Vessel != ids[next] {
				misplaced++
			}
			next++
		}
	}
	if misplaced > 0 || next != len(ids) {
		t.Errorf("%d of %d verdicts came, %d out of order", next, len(ids), misplaced)
	}
}

func TestASmallPollOfManyPartitionsIsOneRound(t *testing.T) {
	c, fetches := &collector{limit: runRoundBytes, partitions: map[int]*partition{}}, make([]topic.Fetch, 50)
	for i := range fetches {
		c.partitions[i] = &partition{heard: true}
		fetches[i] = topic.Fetch{Partition: i, Position: topic.Position{Next: 1}}
	}
	batches, rounds := make(chan batch), make(chan *round, len(fetches)+1)
	go func() {
		defer close(batches)
		if err := newPipeline(Config{}).judgeAll(t.Context(), fetches, batches); err != nil {
			t.Error(err)
		}
	}()
	if err := c.run(t.Context(), batches, rounds); err != nil {
		t.Fatal(err)
	}
	if first := <-rounds; len(first.reached) != len(fetches) {
		t.Errorf("the first round has %d of the %d partitions", len(first.reached), len(fetches))
	}
}

func TestARoundFailsWithTheEarlierOneThatHasItsVessel(t *testing.T) {
	both := newRound()
	both.vessels[uuid.UUID{1}] = new(waiting)
	earlier := &started{round: both, done: make(chan struct{}), err: errors.New("the hide was not written")}
	close(earlier.done)
	if err := new(runner).writeAfter(t.Context(), nil, both, []*started{earlier}); !errors.Is(err, earlier.err) {
		t.Errorf("got %v", err)
	}
}
