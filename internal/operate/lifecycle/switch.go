package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/progress"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
)

// Keyspaces is the part of a [store.Cluster] that says where readers go.
type Keyspaces interface {
	Open(ctx context.Context, name string) (*store.Keyspace, error)
	Pointers(context.Context) (map[string]string, error)
}

// SwitchOptions may be left empty.
type SwitchOptions struct {
	// Force switches without comparing the target with the old tables.
	Force    bool
	Progress progress.Func
	// OtherTopic, if set, opens the old tables' topic when that is not the target's.
	OtherTopic func(name string) (topic.Log, error)
}

// switcher is one switch.
type switcher struct {
	SwitchOptions
	cluster      Keyspaces
	log          topic.Log
	home, target *store.Keyspace
	old          *store.Keyspace // what home's readers use; nil if that is the target, or is gone
	sameTopic    bool            // old's checkpoints are of the target's topic
	caughtUp     time.Time       // the target has all that the topic held at this time
}

// Switch moves to target every reader of the tables that home's readers use, and
// returns the keyspaces whose readers moved. The target needs a live projector,
// and must have all that the old tables have.
//
// It returns once every reader has followed, and the target has all that the
// topic held by then.
func Switch(
	ctx context.Context, cluster Keyspaces, home, target *store.Keyspace, log topic.Log, o SwitchOptions,
) ([]string, error) {
	s := &switcher{SwitchOptions: o, cluster: cluster, log: log, home: home, target: target}
	moves, err := s.prepare(ctx)
	if err != nil {
		return nil, fmt.Errorf("not switched: %w", err)
	}
	var moved []string
	for _, k := range moves {
		uses, err := k.Catalog.MoveReaders(ctx, cmp.Or(k.Readers, k.Name), target.Name)
		if err == nil && uses != target.Name {
			err = movedMeanwhile(k.Name, uses)
		}
		if err != nil {
			return nil, fmt.Errorf("the readers of keyspace %q may not be switched, though others may be; run this again: %w",
				k.Name, err)
		}
		moved = append(moved, k.Name)
	}
	// This runs even if no pointer moved, because an earlier switch may have been stopped here.
	err = fault.Sleep(ctx, store.FollowWithin)
	if err == nil {
		err = s.awaitProjector(ctx)
	}
	if err != nil {
		return moved, fmt.Errorf("the readers are switched, but keyspace %q may still be behind the old tables: %w",
			target.Name, err)
	}
	return moved, nil
}

func movedMeanwhile(name, uses string) error {
	return fmt.Errorf("another switch has just sent the readers of keyspace %q to %q", name, uses)
}

// prepare runs every check, and returns the keyspaces to point at the target.
func (s *switcher) prepare(ctx context.Context) ([]*store.Keyspace, error) {
	if err := cmp.Or(s.target.CheckComplete(), s.target.CheckWriteFormat(), s.target.Catalog.CheckSchema(ctx)); err != nil {
		return nil, err
	}
	if err := s.catchUp(ctx); err != nil {
		return nil, err
	}
	if err := s.openOld(ctx); err != nil {
		return nil, err
	}
	if s.old != nil && !s.Force {
		if err := s.compareWithOld(ctx); err != nil {
			return nil, err
		}
	}
	// A router knows only the latest switch, so every reader must follow the previous switch before this one is made.
	followedIn := s.home.SwitchSeenAt.Add(store.FollowWithin).Sub(s.home.Now())
	if err := fault.Sleep(ctx, min(store.FollowWithin, followedIn)); err != nil {
		return nil, err
	}
	// The target may have fallen behind during the comparison.
	if err := s.catchUp(ctx); err != nil {
		return nil, err
	}
	return s.findMoves(ctx)
}

func (s *switcher) openOld(ctx context.Context) error {
	old, err := store.Follow(ctx, s.home, s.cluster.Open)
	_, retired := errors.AsType[*store.RetiredError](err)
	if errors.Is(err, store.ErrNoKeyspace) || retired {
		return nil // the readers' keyspace is gone, and switching is how to mend that
	}
	if err != nil || old.Name == s.target.Name {
		return err
	}
	s.old = old
	if old.Topic != s.log.Name() {
		return nil
	}
	_, err = store.Partitions(ctx, old.Readable(), s.log)
	s.sameTopic = err == nil
	if errors.Is(err, topic.ErrReplaced) || s.Force {
		return nil
	}
	if err != nil {
		return notCompared(old, strconv.Quote(s.target.Name), err)
	}
	return nil
}

func (s *switcher) compareWithOld(ctx context.Context) error {
	before, err := loadCheckpoints(ctx, s.old)
	if err != nil {
		return err
	}
	if err := compare(ctx, s.old, s.target, func() error { return s.awaitProjector(ctx) }); err != nil || s.sameTopic {
		return err
	}
	// The old topic must be quiet, because nothing that it gets from now on will reach the target.
	if err := fault.Sleep(ctx, silence); err != nil {
		return err
	}
	after, err := loadCheckpoints(ctx, s.old)
	if err == nil && !maps.EqualFunc(before, after, func(a, b store.Checkpoint) bool { return a.Next == b.Next }) {
		return fmt.Errorf("the topic of keyspace %q still gets events, which %q will never see; "+
			`move its producers and "projector rebuild --new-topic" again, or pass --force`, s.old.Name, s.target.Name)
	}
	if err != nil {
		return err
	}
	return s.checkOldTopicDrained(ctx)
}

// checkOldTopicDrained looks for records that reached the old topic after its projectors were stopped.
func (s *switcher) checkOldTopicDrained(ctx context.Context) error {
	if s.OtherTopic == nil || s.old.Topic == "" || s.old.Topic == s.log.Name() {
		return nil
	}
	log, err := s.OtherTopic(s.old.Topic)
	var partitions []store.Partition
	if err == nil {
		partitions, err = store.Partitions(ctx, s.old.Readable(), log)
	}
	switch {
	case errors.Is(err, topic.ErrNotFound), errors.Is(err, topic.ErrReplaced):
		return nil // its records are gone, or on another cluster
	case err != nil:
		return notCompared(s.old, "its topic", err)
	case slices.ContainsFunc(partitions, func(p store.Partition) bool { return p.Lag() > 0 }):
		return fmt.Errorf("topic %q has records that keyspace %q has not projected, and which %q will never see; "+
			"run \"projector replay\" on %[2]q, and rebuild again",
			s.old.Topic, s.old.Name, s.target.Name)
	}
	return nil
}

// findMoves returns each keyspace that leads to the old tables, because readers follow
// only one hop. Home is last, so that after a failure the same command finds the others.
func (s *switcher) findMoves(ctx context.Context) (moves []*store.Keyspace, err error) {
	pointers, err := s.cluster.Pointers(ctx)
	if err != nil {
		return nil, err
	}
	home, old := s.home.Name, cmp.Or(s.home.Readers, s.home.Name)
	if uses := pointers[home]; uses != old && uses != s.target.Name {
		return nil, movedMeanwhile(home, uses)
	}
	for _, name := range slices.Sorted(maps.Keys(pointers)) {
		if name == home || pointers[name] == s.target.Name || !leadsTo(pointers, name, home) && !leadsTo(pointers, name, old) {
			continue
		}
		k, err := s.cluster.Open(ctx, name)
		if err != nil {
			return nil, err
		}
		if uses := cmp.Or(k.Readers, name); uses != pointers[name] {
			return nil, movedMeanwhile(name, uses)
		}
		moves = append(moves, k)
	}
	if old != s.target.Name {
		moves = append(moves, s.home)
	}
	return moves, nil
}

// leadsTo follows every hop, because a switch that was stopped can leave a chain.
func leadsTo(pointers map[string]string, name, end string) bool {
	for range pointers {
		name = pointers[name]
		if name == end {
			return true
		}
	}
	return false
}
