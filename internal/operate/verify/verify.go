// Package verify proves that the tables are a function of the topic, or finds
// the rows that are not and mends them.
//
// A first pass compares every row with the facts, and only collects suspects, because
// live projectors change both while it runs. Each suspect is then read again
// between two readings of its journal row, and is reported only if that row
// stood still.
package verify

import (
	"cmp"
	"context"
	"errors"

	"github.com/google/uuid"
	"golang.org/x/time/rate"

	"github.com/vesselprojector/vessel-projector/internal/ingest/registry"
	"github.com/vesselprojector/vessel-projector/internal/progress"
	"github.com/vesselprojector/vessel-projector/internal/store"
	"github.com/vesselprojector/vessel-projector/internal/topic"
	"github.com/vesselprojector/vessel-projector/projection"
)

// Options says what to verify, and how hard to press the cluster.
type Options struct {
	Keyspace *store.Keyspace
	Topic    topic.Source
	Registry *registry.Client // for Avro; may be nil
	// Repair, if set, carries out the writes that mend what has drifted.
	Repair func(context.Context, []projection.Write) error
	Rate   int // rows a second; 0 for no limit
	// MaxVessels, unless 0, bounds memory. More vessels than this are verified in several
	// passes, each over a part of them.
	MaxVessels int
	// Report receives each drift, one call at a time.
	Report   func(Drift)
	Progress progress.Func
}

// Kind is how a row is wrong.
type Kind string

// The kinds of drift.
const (
	Missing   Kind = "missing"
	Stray     Kind = "stray"
	Different Kind = "different"
)

// Drift is one wrong row.
type Drift struct {
	Kind  Kind
	Table string // one of the five, or "journal"
	UUID  uuid.UUID
	Key   string
	// Exposes says that the row shows a deleted vessel, or shows a hidden vessel to other centers.
	Exposes  bool
	Detail   string
	Repaired bool

	key             projection.Key
	written         int64
	shownTo         projection.Audience
	wrongAttributes bool
}

// Summary is what a verification found.
type Summary struct {
	Vessels, Rows int64
	Drifted       int // rows
	Exposing      int
	Unrepaired    int
	// Lag counts the offsets beyond the checkpoints, which are not checked.
	Lag int64
	// Busy counts the suspects that were written too often to be checked.
	Busy int
	// NeedSchema counts the dead letters that need a schema registry, or a different registry.
	NeedSchema int
	// ViewDrifted says that the view stayed wrong after its base rows were rewritten.
	ViewDrifted bool
}

type verifier struct {
	Options
	Summary
	partitions []store.Partition
	limiter    *rate.Limiter
	minBits    int // a part with fewer bits is known to be too large for one pass
	// reported holds the missing dead letters that were reported, because a pass that proves too large is run again.
	reported map[store.RecordID]bool
}

// Run verifies the keyspace against the topic up to its checkpoints.
func Run(ctx context.Context, options Options) (Summary, error) {
	v := &verifier{Options: options, limiter: rate.NewLimiter(rate.Inf, 0), reported: map[store.RecordID]bool{}}
	if v.Rate > 0 {
		v.limiter = rate.NewLimiter(rate.Limit(v.Rate), 5*store.PageRows)
	}
	err := cmp.Or(v.Keyspace.CheckComplete(), v.Keyspace.Catalog.CheckSchema(ctx))
	if err != nil {
		return Summary{}, err
	}
	if v.partitions, err = store.Partitions(ctx, v.Keyspace.Readable(), v.Topic); err != nil {
		return Summary{}, err
	}
	for _, p := range v.partitions {
		v.Lag += p.Lag()
	}
	err = v.verify(ctx, part{})
	return v.Summary, err
}

// verify checks a part in one pass or, if it is too large for that, half by half.
func (v *verifier) verify(ctx context.Context, p part) error {
	if p.bits >= v.minBits {
		if err := v.runPass(ctx, p); !errors.Is(err, errTooMany) || p.bits == maxPartBits {
			return err
		}
		v.minBits = p.bits + 1 // its siblings would be too large too
	}
	if err := v.verify(ctx, part{p.bits + 1, p.value}); err != nil {
		return err
	}
	return v.verify(ctx, part{p.bits + 1, p.value | 1<<p.bits})
}

// tableCount sizes the arrays that a [projection.Table] indexes.
const tableCount = 5

// tables returns the tables that the keyspace has.
func tables(layout projection.Layout) []projection.Table {
	all := []projection.Table{projection.Vessels, projection.ByUUID, projection.ByCategory, projection.ByDeparturePort}
	if layout.Writes(projection.ByName) {
		all = append(all, projection.ByName)
	}
	return all
}

// keys returns the rows that v has in the keyspace, a view's included.
func keys(layout projection.Layout, v projection.Vessel) []projection.Key {
	keys := layout.Keys(v)
	if layout.KeptBy(projection.ByCategory) == projection.Cassandra {
		keys = append(keys, projection.Key{Table: projection.ByCategory, Scope: v.Scope(), Text: v.Category})
	}
	return keys
}
