package integration_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/vesselprojector/vessel-projector/integration/harness"
	"github.com/vesselprojector/vessel-projector/integration/model"
	"github.com/vesselprojector/vessel-projector/query"
)

func TestReaderMissesNothingThroughRebuildAndSwitch(t *testing.T) {
	blue := harness.New(t).Create(2)
	blue.Topic.Send(blue.Traffic.Fleet(100)...)
	blueProjector := blue.Project()
	blue.Converge()

	oslo := blue.Reader().Center("oslo")
	defer readInALoop(t, oslo, blue.Vessels())()

	// A vessel that only one keyspace gets shows which one the reader uses.
	readsFrom := func(s *harness.Site) {
		t.Helper()
		marker := s.Traffic.Cargo("Marker", model.Public)
		s.Topic.Send(marker)
		s.Converge()
		s.Eventually("the reader follows", func() error {
			_, err := oslo.Get(t.Context(), marker.Vessel)
			return err
		})
		blue.OK("query", "get", marker.Vessel.String(), "--center", "oslo")
	}

	green := blue.Sibling()
	green.Layout.Native = true
	green.Migrate()
	green.OK("replay")
	blue.Run("switch", green.Keyspace, "--timeout", "4s").Exits(2).Says("not switched", "--timeout 4s")
	blue.Run("switch", green.Keyspace).Exits(2).Says("no live projector")
	greenProjector := green.Project()
	// It allows a projector eight seconds to start, which a busy machine can overrun.
	if first := blue.Run("switch", green.Keyspace); first.Code != 0 {
		if first.Says("no live projector"); first.Took < 8*time.Second {
			t.Errorf("no wait for a starting projector by %s", first)
		}
		awaitProjector(green)
		blue.OK("switch", green.Keyspace)
	}
	blueProjector.Terminate()
	readsFrom(green)

	blue.Project()
	blue.Converge()
	blue.OK("switch", blue.Keyspace)
	greenProjector.Terminate()
	readsFrom(blue)
}

func TestOfTwoSwitchesAtOnceOneFails(t *testing.T) {
	s := harness.New(t).Create(1)
	s.Topic.Send(s.Traffic.Fleet(5)...)
	s.OK("replay")
	first, _ := s.Rebuild()
	second, _ := s.Rebuild()
	switches := []*harness.Process{s.Start("switch", first.Keyspace), s.Start("switch", second.Keyspace)}
	winner, won, lost := first, switches[0].Wait(), switches[1].Wait()
	if won.Code != 0 {
		winner, won, lost = second, lost, won
	}
	won.Exits(0)
	lost.Exits(2).Says("another switch")
	s.OK("query", "list", "--center", "oslo").Notes(winner.Keyspace)
}

// awaitProjector has one add a vessel. After a replay, the checkpoints are at
// the topic's end whether or not a projector has started.
func awaitProjector(s *harness.Site) {
	s.Topic.Send(s.Traffic.Cargo("Newcomer", model.Public))
	s.CatchUp()
}

// readInALoop demands oslo's vessels again and again, until stop is called.
func readInALoop(t *testing.T, oslo query.Center, vessels []model.Vessel) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var reading sync.WaitGroup
	passes := 0
	reading.Go(func() {
		for ctx.Err() == nil {
			if err := readAll(ctx, oslo, vessels); err != nil && ctx.Err() == nil {
				t.Errorf("pass %d of the reader: %v", passes, err)
				return
			}
			passes++
		}
	})
	return func() {
		cancel()
		reading.Wait()
		if passes < 2 {
			t.Errorf("the reader made only %d passes", passes)
		}
	}
}

func readAll(ctx context.Context, oslo query.Center, vessels []model.Vessel) error {
	listed := map[uuid.UUID]bool{}
	for v, err := range oslo.List().All(ctx) {
		if err != nil {
			return err
		}
		listed[v.UUID] = true
	}
	for _, v := range vessels {
		if scope := v.Scope(); scope != "_ALL" && scope != "oslo" {
			continue
		}
		if !listed[v.UUID] {
			return fmt.Errorf("%s is not listed", v.UUID)
		}
		if _, err := oslo.Get(ctx, v.UUID); err != nil {
			return fmt.Errorf("getting %s: %w", v.UUID, err)
		}
	}
	return nil
}
