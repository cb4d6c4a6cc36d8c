package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/store"
)

const (
	// startingFor is how long a projector that was just started may take to send its first heartbeat.
	startingFor = 8 * time.Second
	// maxBehind is how far behind the topic a switch can leave its readers.
	maxBehind = 5 * time.Second
	pollEvery = 100 * time.Millisecond
)

// catchUp returns once the target is at most maxBehind behind the topic.
func (s *switcher) catchUp(ctx context.Context) error {
	for time.Since(s.caughtUp) > maxBehind {
		if err := s.awaitProjector(ctx); err != nil {
			return err
		}
	}
	return nil
}

// awaitProjector waits until a live projector has taken the target to the end that the topic has now.
func (s *switcher) awaitProjector(ctx context.Context) error {
	began, target := time.Now(), s.target
	goals, err := store.Partitions(ctx, target.Readable(), s.log)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	what := fmt.Sprintf("a live projector to bring keyspace %q up to date", target.Name)
	return fault.Poll(ctx, what, pollEvery, func() (bool, error) {
		checkpoints, err := target.Checkpoints.Load(ctx, s.log.Name())
		if err != nil {
			return false, err
		}
		var left, total int64
		// A heartbeat must be seen to arrive, because a recent heartbeat may be a dead projector's last.
		beating, alive := true, true
		for _, goal := range goals {
			cp := checkpoints[goal.Partition]
			left, total = left+max(0, goal.End-cp.Next), total+goal.Lag()
			beating, alive = beating && !cp.SeenAt.Equal(goal.SeenAt), alive && cp.Alive(target.Now())
		}
		switch {
		case beating && left == 0:
			s.caughtUp = began
			target.Topic = s.log.Name() // its first projector may have claimed it only now
			return true, target.CheckUnchanged(ctx)
		case !alive && time.Since(began) > startingFor:
			return false, fmt.Errorf(`no live projector keeps keyspace %q up to date, so its readers would fall behind; `+
				`start "projector run" on it first`, target.Name)
		}
		s.Progress.Report("waiting for "+target.Name, max(0, total-left), total)
		return false, nil
	})
}
