package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/vesselprojector/vessel-projector/internal/fault"
	"github.com/vesselprojector/vessel-projector/internal/operate/verify"
	"github.com/vesselprojector/vessel-projector/internal/progress"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/write/pipeline"
)

// ErrDamaged matches the error for a keyspace that lacks a table or column, or has wrong rows that no repair mends.
var ErrDamaged = errors.New("damaged")

// RebuildOptions says what to build. The settings that its migration leaves
// empty are the present keyspace's.
type RebuildOptions struct {
	store.Migration
	// NewTopic says that the present keyspace projected another topic.
	NewTopic   bool
	VerifyRate int // rows a second; 0 for no limit
	Progress   progress.Func
	// Replayed, if set, is called between the replay and the verification.
	Replayed func()
}

// Rebuilt is what a rebuild did.
type Rebuilt struct {
	Keyspace *store.Keyspace
	Replayed pipeline.Replayed
	Verified verify.Summary
}

// Rebuild migrates a keyspace, replays into it the present keyspace's past and then
// the topic, and verifies it. It moves no reader, and is safe to stop and run again.
func Rebuild(
	ctx context.Context, migrator store.Migrator, config pipeline.Config, present *store.Keyspace, o RebuildOptions,
) (done Rebuilt, err error) {
	// These checks come first, so that a refused replay leaves no empty keyspace behind.
	if err := checkSource(ctx, config, present, o.NewTopic); err != nil {
		return done, err
	}
	if err := checkUnused(ctx, config.Cluster, o.Keyspace, present); err != nil {
		return done, err
	}
	o.Indexing = cmp.Or(o.Indexing, present.Indexing)
	o.DepartureTTL = cmp.Or(o.DepartureTTL, &present.DepartureTTL)
	o.ReplicateLike = present.Name
	migrated, err := Migrate(ctx, migrator, config, MigrateOptions{Migration: o.Migration, Progress: o.Progress})
	if err != nil {
		return done, err
	}
	config.Keyspace = migrated.Name
	done.Replayed, err = pipeline.Replay(ctx, config, pipeline.ReplayOptions{
		From: present.Name, NewTopic: o.NewTopic, NoFollow: true, // the caller has chosen present
		Progress: o.Progress,
	})
	if err != nil {
		return done, err
	}
	if o.Replayed != nil {
		o.Replayed()
	}
	if done.Keyspace, err = config.Cluster.Open(ctx, config.Keyspace); err != nil {
		return done, err
	}
	// The repair applies events that the present journal lacked. No reader uses the new keyspace yet.
	done.Verified, err = verify.Run(ctx, verify.Options{
		Keyspace: done.Keyspace, Topic: config.Topic, Registry: config.Registry, Repair: pipeline.Repairer(config),
		Rate: o.VerifyRate, Progress: o.Progress,
	})
	switch found := done.Verified; {
	case err != nil:
		return done, err
	case found.Busy > 0:
		return done, fmt.Errorf("not verified: %d vessels of keyspace %q were written too often to be compared; "+
			"rebuild it again", found.Busy, config.Keyspace)
	case found.Unrepaired > 0 || found.ViewDrifted:
		return done, fault.Errorf(ErrDamaged, `keyspace %q has wrong rows that no repair mends; `+
			`"projector verify" lists them, and another name starts afresh`, config.Keyspace)
	}
	return done, nil
}

func checkSource(ctx context.Context, config pipeline.Config, present *store.Keyspace, newTopic bool) error {
	if err := cmp.Or(present.CheckWriteFormat(), present.CheckComplete()); err != nil {
		return err
	}
	if !newTopic {
		if _, err := store.Partitions(ctx, present.Readable(), config.Topic); err != nil {
			return err
		}
	}
	settings, err := config.Topic.Settings(ctx)
	if err != nil {
		return err
	}
	return pipeline.CheckSettings(config.Topic.Name(), settings, config.TrustProducerClocks)
}

// checkUnused refuses a keyspace that has readers, or that a live projector fills from another topic.
func checkUnused(ctx context.Context, cluster Keyspaces, name string, present *store.Keyspace) error {
	if strings.EqualFold(name, present.Name) {
		return fmt.Errorf(`readers use keyspace %q; name another to build, `+
			`or rewrite this one in place with "projector replay"`, present.Name)
	}
	k, err := cluster.Open(ctx, name)
	if errors.Is(err, store.ErrNoKeyspace) {
		return nil
	}
	if err != nil {
		return err
	}
	pointers, err := cluster.Pointers(ctx)
	if err != nil {
		return err
	}
	for named, uses := range pointers {
		if uses == k.Name && named != k.Name {
			return fmt.Errorf("keyspace %q is in use by the readers of %q; name another to build", k.Name, named)
		}
	}
	if k.Topic == "" || k.Topic == present.Topic {
		return nil
	}
	if err := awaitNoProjector(ctx, k); err != nil {
		return fmt.Errorf("%w, or name another to build: its topic is %q", err, k.Topic)
	}
	return nil
}
